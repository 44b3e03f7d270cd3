from fastapi import APIRouter

from isthmus.app.pages import admin_jobs

router = APIRouter()
router.include_router(admin_jobs.router)
