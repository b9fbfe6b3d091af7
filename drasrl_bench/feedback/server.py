"""The page on which a person scores episodes, served on 127.0.0.1 behind a token."""

import math
import secrets
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from drasrl_bench.base import InputError, require

if TYPE_CHECKING:
    from drasrl_bench.feedback.person import Person

POLL_SECONDS = 0.5
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Refused(Exception):
    """An answer that would overwrite another, or comes too late."""


def _app(person: "Person", token: str) -> Any:
    flask = require("flask", "feedback")
    app, request, static = flask.Flask(__name__, static_folder=None), flask.request, Path(__file__).with_name("page")
    app.config.update(MAX_CONTENT_LENGTH=1000, TRUSTED_HOSTS=["127.0.0.1", "localhost"])

    @app.before_request
    def only_our_page() -> None:
        given = request.path.split("/")[1]
        if not secrets.compare_digest(given.encode(), token.encode()):
            flask.abort(403, "Use the whole address that the command printed. Each run has its own.")
        if request.headers.get("Origin", request.host_url[:-1]) != request.host_url[:-1]:
            flask.abort(403)

    @app.after_request
    def with_headers(response: Any) -> Any:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def not_saved(error: Exception) -> Any:
        return {"problem": str(error)}, 500

    @app.errorhandler(Refused)
    def refused(error: Refused) -> Any:
        return {"problem": str(error)}, 409

    @app.get(f"/{token}/state")
    def state() -> Any:
        # The wait between two polls is here, since a browser all but stops the timers of a tab that is out of sight.
        time.sleep(POLL_SECONDS * ("wait" in request.args))
        return person.state()

    @app.get(f"/{token}/")
    @app.get(f"/{token}/<name>")
    def page(name: str = "index.html") -> Any:
        return flask.send_from_directory(static, name)

    @app.get(f"/{token}/media/<name>")
    def media(name: str) -> Any:
        if not name.endswith((".mp4", ".json")):  # the episodes' own files hold true rewards
            flask.abort(404)
        return flask.send_from_directory(person.sheet.folder.resolve(), name)

    @app.post(f"/{token}/answer/<int:number>")
    def answer(number: int) -> Any:
        score = request.get_json()
        if score is not None and not (type(score) in (int, float) and abs(score) < 1e100):
            return {"problem": "A score is a number."}, 400
        if not person.answer(number, math.nan if score is None else float(score), request.args.get("version")):
            flask.abort(404)
        return person.state()

    @app.post(f"/{token}/finish")
    def finish() -> Any:
        person.finish()
        return person.state()

    return app


class Server:
    def __init__(self, person: "Person") -> None:
        token, serving = secrets.token_urlsafe(18), require("werkzeug.serving", "feedback")
        quiet = type("Quiet", (serving.WSGIRequestHandler,), {"log_request": lambda *_: None})  # a log has the token
        self._server = serving.make_server("127.0.0.1", 0, _app(person, token), threaded=True, request_handler=quiet)
        self.address = f"http://127.0.0.1:{self._server.port}/{token}/"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
