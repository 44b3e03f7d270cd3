"""Swagger UI from an installed package, with no CDN and no inline script."""

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, Response
from fastapi.staticfiles import StaticFiles

from isthmus.app.site import DEMO_NOTICE

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Isthmus REST API</title>
<link rel="icon" href="/docs/assets/favicon.png">
<link rel="stylesheet" href="/docs/assets/swagger-ui.css">
{notice}
<div id="docs"></div>
<script src="/docs/assets/swagger-ui-bundle.js"></script>
<script src="/docs/start.js"></script>
</html>
"""
# Swagger UI would otherwise send the document's address to a public validator.
START = 'SwaggerUIBundle({url: "/openapi.json", dom_id: "#docs", validatorUrl: null});\n'


def _page(request: Request) -> Response:
    notice = f'<div class="swagger-ui"><h2 class="wrapper">{DEMO_NOTICE}</h2></div>'
    return HTMLResponse(PAGE.format(notice=notice if request.app.state.service.is_demo else ""))


def install(app: FastAPI) -> None:
    app.add_route("/docs", _page)
    app.add_route("/docs/start.js", lambda request: Response(START, media_type="text/javascript"))
    app.mount("/docs/assets", StaticFiles(packages=[("fastapi_offline", "static")]))
