from fastapi import APIRouter

from streams.web.access.accounts import User
from streams.web.dependencies import CurrentUser

router = APIRouter(prefix="/api", tags=["access"])


@router.get("/me")
def me(user: CurrentUser) -> User:
    """Whom the token belongs to."""
    return user
