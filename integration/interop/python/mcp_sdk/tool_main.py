"""Serves the Python MCP server, and lets the Go tests drive the Python MCP client."""

import logging

from tool_client import Visit, visit
from tool_server import server

from harness import call_route, serve

logging.disable()  # the SDK logs each request
app = server.streamable_http_app()
app.routes.append(call_route(Visit, visit))
serve(lambda _: app)
