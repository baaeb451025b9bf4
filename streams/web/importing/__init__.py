"""The Import page and the route editor, with their endpoints."""

from fastapi import APIRouter

ROUTERS: list[APIRouter] = []
