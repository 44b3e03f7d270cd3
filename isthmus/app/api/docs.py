"""Swagger UI from an installed package, with no CDN and no inline script."""

from fastapi import FastAPI
from fastapi.responses import HTMLResponse, Response
from fastapi.staticfiles import StaticFiles

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Isthmus REST API</title>
<link rel="icon" href="/docs/assets/favicon.png">
<link rel="stylesheet" href="/docs/assets/swagger-ui.css">
<div id="docs"></div>
<script src="/docs/assets/swagger-ui-bundle.js"></script>
<script src="/docs/start.js"></script>
</html>
"""
# Swagger UI would otherwise send the document's address to a public validator.
START = 'SwaggerUIBundle({url: "/openapi.json", dom_id: "#docs", validatorUrl: null});\n'


def install(app: FastAPI) -> None:
    app.add_route("/docs", lambda request: HTMLResponse(PAGE))
    app.add_route("/docs/start.js", lambda request: Response(START, media_type="text/javascript"))
    app.mount("/docs/assets", StaticFiles(packages=[("fastapi_offline", "static")]))
