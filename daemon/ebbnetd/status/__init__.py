"""The status page: read-only, drawn on the server, and with no asset from anywhere else."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus

from ebbnet.errors import EbbnetError, InvalidSetting
from ebbnet.model.names import listing, quote
from ebbnetd.metrics.health import Health
from ebbnetd.metrics.http import Page, Pages
from ebbnetd.service.model import ModelService
from ebbnetd.status.history import recording
from ebbnetd.status.markup import Place, document, tag
from ebbnetd.status.page import heading, sections

HTML = "text/html; charset=utf-8"


@contextmanager
def status_pages(services: Mapping[str, ModelService], health: Health) -> Iterator[Pages]:
    """`services` may still be filling: the page says so until it has a model to show."""

    def page(query: Mapping[str, str]) -> Page:
        models, status = dict(services), HTTPStatus.OK
        name = query.get("model") or next(iter(models), "")
        place = Place(name, query.get("key") or None, query.get("variable") or None)
        body = heading(list(models), name, health)
        try:
            if name in models:
                body += sections(models[name], histories[name], place)
            elif models:
                raise InvalidSetting(f"there is no model {quote(name)}; try {listing([*models])}")
        except EbbnetError as error:
            status = HTTPStatus.NOT_FOUND
            body.append(tag("p", str(error), " ", tag("a", "Back", href="?"), class_="trouble"))
        return Page(document(f"{name} · ebbnet" if name else "ebbnet", body), status, HTML)

    with recording(services) as histories:
        yield {"/": page}
