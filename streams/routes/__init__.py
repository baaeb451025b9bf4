"""The option model, route files and the choice of a route."""
