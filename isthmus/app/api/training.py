from fastapi import APIRouter

from isthmus.app.api import chores

router = APIRouter()
router.include_router(chores.router)
