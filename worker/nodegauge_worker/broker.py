"""The connection to the broker, which only wakes workers: losing it loses nothing."""

import contextlib
import logging
import ssl
import threading
import time
from urllib.parse import parse_qsl, urlsplit

from celery import Celery
from psycopg.conninfo import make_conninfo

log = logging.getLogger(__name__)

QUEUE = "nodegauge"
# A wake-up that waited this long has been overtaken by beat's next one.
STALE_SECONDS = 60
_PAUSE_SECONDS = 0.1
# Left to itself, kombu takes any certificate. A URL's own `?ssl_...` take the place of these.
_VERIFIED = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}


def connect(url: str) -> Celery:
    """A Celery app on Redis or Valkey, or on the queue in the private PostgreSQL (`pgmq://?...`)."""
    options: dict[str, object] = {"socket_timeout": 10, "socket_connect_timeout": 5}
    if url.startswith("pgmq:"):
        options = {
            # pgmq drops a URI's `?host=` and would go to localhost; key=value survives.
            "conn_string": make_conninfo("", **dict(parse_qsl(urlsplit(url).query))),
            "init_extension": False,
            "use_notify": True,
            "notify_throttle_interval_ms": 0,
            "wait_time_seconds": 0,
            "polling_interval": 0.25,
            "visibility_timeout": STALE_SECONDS,
            "pool_size": 4,
            "pool_timeout": 5,
        }
        url = "pgmq://private"  # a label only: conn_string says where to connect
    app = Celery("nodegauge", set_as_current=False)
    app.conf.update(
        broker_url=url.replace("valkey", "redis", 1) if url.startswith("valkey") else url,
        broker_transport_options=options,
        broker_use_ssl=_VERIFIED if url.startswith(("rediss:", "valkeys:")) else None,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
    )
    return app


def send(app: Celery, name: str) -> bool:
    try:
        app.send_task(name, expires=STALE_SECONDS)
    except Exception as error:  # each transport raises its own kinds
        log.warning("the broker did not take a wake-up", extra={"task": name, "cause": str(error)})
        return False
    return True


class Waker:
    """Sends wake-ups from a thread, a few a second, so that no request waits for the broker."""

    def __init__(self, app: Celery) -> None:
        # Importing the transport loads parts of SQLAlchemy, which a request must not see half done.
        app.connection_for_write().get_transport_cls()
        self._app = app
        self._names: set[str] = set()
        self._wanted = threading.Event()
        threading.Thread(target=self._send_for_ever, daemon=True, name="waker").start()

    def __call__(self, name: str) -> None:
        self._names.add(name)
        self._wanted.set()

    def _send_for_ever(self) -> None:
        while self._wanted.wait():
            self._wanted.clear()
            with contextlib.suppress(KeyError):
                while send(self._app, self._names.pop()):
                    pass
                time.sleep(5)
            time.sleep(_PAUSE_SECONDS)
