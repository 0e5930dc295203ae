"""Reading the model of a running server. All that is needed is fetched before anything here changes."""

import contextlib
import io
import json
import os
import ssl
import urllib.parse
from collections.abc import Iterator, Sequence

import httpx

from brickwork.base import BrickworkError, Conflict, NotFound, first_line, limits, option
from brickwork.bricks.brick import Brick
from brickwork.learning.sharing import manifests
from brickwork.learning.sharing.manifests import Manifest
from brickwork.learning.sharing.snapshot import Snapshot
from brickwork.storage import records
from brickwork.storage.formats import album as albums
from brickwork.storage.formats import brickfile, settings
from brickwork.storage.formats.decisions import Decisions, now
from brickwork.storage.formats.settings import Settings
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder, album_name

_SECONDS = 120  # Of silence.
_MOST_TRIES = 5


class Server:
    def __init__(self, address: str, token: str | None) -> None:
        """The token may be in the address, as `serve` prints it. With None, BRICKWORK_TOKEN is sent."""
        try:
            parts = urllib.parse.urlsplit(address)
        except ValueError as error:
            raise BrickworkError(
                "not_a_server", "That is not an address. Give the one that `serve` printed."
            ) from error
        in_address = urllib.parse.parse_qs(parts.query).get("token", [None])[0]
        self._token = in_address or (os.environ.get("BRICKWORK_TOKEN") if token is None else token)
        self.origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self._client = httpx.Client(timeout=_SECONDS, follow_redirects=True, verify=ssl.create_default_context())

    def snapshot(self, ours: Folder, with_albums: bool = True) -> Snapshot:
        """What `ours` has already is not fetched."""
        at_hand = {brick.checksum[: manifests.CHECKSUM_DIGITS]: brick for brick in ours.bricks().files.values()}
        our_decisions, our_erased = records.shared_decisions(ours), records.erased_from(ours.path)
        with self._client:
            for _ in range(_MOST_TRIES):
                manifest = self._manifest(manifests.digests(our_decisions, our_erased))
                arrived = now()
                labels = self._labels(manifest, ours, at_hand, with_albums)
                if labels is None:
                    continue
                with self._expecting_ours():
                    return Snapshot(
                        origin=self.origin,
                        labels=labels,
                        version=manifest.version,
                        settings=Settings.parse(manifest.settings) if manifest.settings else Settings(),
                        decisions=our_decisions if manifest.decisions is None else _by_our_clock(manifest, arrived),
                        erased=our_erased if manifest.erased is None else settings.parse_erased(manifest.erased),
                    )
        raise Conflict("changed_meanwhile", f"{self.origin} keeps changing while it is read. Run the command again.")

    def _labels(
        self, manifest: Manifest, ours: Folder, at_hand: dict[str, Brick], with_albums: bool
    ) -> dict[str, LabelContents] | None:
        """None if the server's model has changed since it gave the manifest."""
        labels = {}
        for label, (checksum, names, thumbnails) in manifest.labels.items():
            try:
                if checksum not in at_hand:
                    brick = brickfile.from_bytes(f"{label!r} of {self.origin}", self._get("bricks", label=label))
                    at_hand[brick.checksum[: manifests.CHECKSUM_DIGITS]] = brick
                if checksum not in at_hand or at_hand[checksum].label != label:
                    return None
                brick = at_hand[checksum]
                labels[label] = (
                    self._with_album(brick, ours, names, thumbnails) if with_albums else LabelContents.lone(brick)
                )
            except NotFound:
                return None
        return labels

    def _with_album(self, brick: Brick, ours: Folder, names: int, thumbnails: int) -> LabelContents:
        contents = LabelContents.read(ours.path, brick)
        _, our_thumbnails = albums.fullness(ours.path / album_name(brick.label))
        our_names = sum(note.name is not None for note in contents.album.notes)
        if names <= our_names and thumbnails <= our_thumbnails:
            return contents
        data = self._get("albums", label=brick.label)
        return contents.informed_by(albums.read(io.BytesIO(data), brick.header.recipe))

    def _manifest(self, have: Sequence[str]) -> Manifest:
        with self._expecting_ours():
            fields = json.loads(self._get("manifest", have=have))
            labels = {str(label): (str(row[0]), int(row[1]), int(row[2])) for label, row in fields["labels"].items()}
            texts = fields["settings"], fields["decisions"], fields["erased"]
            return Manifest(str(fields["version"]), labels, *texts, fields.get("clock"))

    @contextlib.contextmanager
    def _expecting_ours(self) -> Iterator[None]:
        try:
            yield
        except (NotFound, *settings.MALFORMED, IndexError) as error:
            message = f"{self.origin} does not answer as Brickwork 0.2 or later does. Check the address, or upgrade it."
            raise BrickworkError("not_a_server", message, address=self.origin) from error

    def _get(self, route: str, **query: str | Sequence[str]) -> bytes:
        # Fitting an album in between may take longer than a server keeps a connection.
        headers = {"Connection": "close"} | ({"Authorization": f"Bearer {self._token}"} if self._token else {})
        try:
            with self._client.stream("GET", f"{self.origin}/api/{route}", params=query, headers=headers) as response:
                data = bytearray()
                for chunk in response.iter_bytes():
                    data += chunk
                    if len(data) > limits.FETCHED_BYTES:
                        break
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            is_malformed = isinstance(error, httpx.LocalProtocolError | ValueError)  # These would show the token.
            cause = "the address or the token is malformed" if is_malformed else first_line(error)
            raise BrickworkError(
                "connection_failed",
                f"{self.origin} could not be read ({cause}), so nothing was changed. Check that it is serving, and "
                "run the command again.",
                address=self.origin,
            ) from error
        if not response.is_success:
            raise self._refusal(response.status_code, data)
        return bytes(data)

    def _refusal(self, status: int, body: bytearray) -> BrickworkError:
        if status == 401:
            cause = "refused the token" if self._token else "needs its token"
            advice = f"Give the one that it was started with, or printed: {option('token', 'TEXT')}"
            return BrickworkError("wrong_token", f"{self.origin} {cause}. {advice}", address=self.origin)
        detail = "Check the address, and that the server is up."
        with contextlib.suppress(*settings.MALFORMED):
            detail = str(json.loads(body[:10_000])["detail"])
        kind = NotFound if status == 404 else BrickworkError
        message = f"{self.origin} answered {status}, so nothing was changed. {detail}"
        return kind("server_refused", message, address=self.origin, status=status)


def _by_our_clock(manifest: Manifest, arrived: int) -> Decisions:
    decisions = Decisions.parse(manifest.decisions) if manifest.decisions else None
    return (decisions or Decisions()).no_later_than(arrived, shift=arrived - (manifest.clock or arrived))
