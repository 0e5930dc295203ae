"""Reading the model of a running server. All that is needed is fetched before anything here changes."""

import gzip
import http.client
import io
import json
import os
import re
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Sequence

from brickwork.base import limits
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError, Conflict, NotFound, first_line
from brickwork.bricks.brick import Brick
from brickwork.learning.sharing import manifests
from brickwork.learning.sharing.manifests import Manifest
from brickwork.learning.sharing.snapshot import Snapshot
from brickwork.storage.formats import album as albums
from brickwork.storage.formats import brickfile, settings
from brickwork.storage.formats.decisions import Decisions
from brickwork.storage.formats.settings import Settings
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder, album_name

_SECONDS = 120  # Of silence.
_MOST_TRIES = 5


def is_address(other: object) -> bool:
    return isinstance(other, str) and re.match("https?://", other, re.IGNORECASE) is not None


class Server:
    def __init__(self, address: str, token: str | None) -> None:
        """The token may be in the address, as `serve` prints it."""
        try:
            parts = urllib.parse.urlsplit(address)
        except ValueError as error:
            raise BrickworkError(
                "not_a_server", "That is not an address. Give the one that `serve` printed."
            ) from error
        in_address = urllib.parse.parse_qs(parts.query).get("token", [None])[0]
        self._token = in_address or token or os.environ.get("BRICKWORK_TOKEN")
        self.origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

    def snapshot(self, ours: Folder, with_albums: bool = True) -> Snapshot:
        """What `ours` has already is not fetched."""
        at_hand = {brick.checksum[: manifests.CHECKSUM_DIGITS]: brick for brick in ours.bricks().files.values()}
        our_decisions, our_erased = manifests.record_texts(ours)
        for _ in range(_MOST_TRIES):
            manifest = self._manifest([manifests.digest(our_decisions), manifests.digest(our_erased)])
            labels = self._labels(manifest, ours, at_hand, with_albums)
            if labels is not None:
                decisions = our_decisions if manifest.decisions is None else manifest.decisions
                erased = our_erased if manifest.erased is None else manifest.erased
                return self._parsed(manifest, labels, decisions, erased)
        raise Conflict("changed_meanwhile", f"{self.origin} keeps changing while it is read. Run the command again.")

    def _labels(
        self, manifest: Manifest, ours: Folder, at_hand: dict[str, Brick], with_albums: bool
    ) -> dict[str, LabelContents] | None:
        """None if the server's model has changed since it gave the manifest."""
        labels = {}
        for label, (checksum, names, thumbnails) in manifest.labels.items():
            try:
                if checksum not in at_hand:
                    brick = brickfile.from_bytes(f"{label!r} of {self.origin}", self._get("bricks", [("label", label)]))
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
        data = self._get("albums", [("label", brick.label)])
        return contents.informed_by(albums.read(io.BytesIO(data), brick.header.recipe))

    def _manifest(self, have: Sequence[str]) -> Manifest:
        try:
            fields = json.loads(self._get("manifest", [("have", digest) for digest in have]))
            labels = {str(label): (str(row[0]), int(row[1]), int(row[2])) for label, row in fields["labels"].items()}
            return Manifest(str(fields["version"]), labels, fields["settings"], fields["decisions"], fields["erased"])
        except (NotFound, *settings.MALFORMED, IndexError) as error:
            raise self._not_ours() from error

    def _parsed(self, manifest: Manifest, labels: dict[str, LabelContents], decisions: str, erased: str) -> Snapshot:
        try:
            return Snapshot(
                origin=self.origin,
                labels=labels,
                version=manifest.version,
                settings=Settings.parse(manifest.settings) if manifest.settings else Settings(),
                decisions=Decisions.parse(decisions) if decisions else Decisions(),
                erased=settings.parse_erased(erased),
            )
        except settings.MALFORMED as error:
            raise self._not_ours() from error

    def _get(self, route: str, query: Sequence[tuple[str, str]]) -> bytes:
        try:
            url = f"{self.origin}/api/{route}?{urllib.parse.urlencode(query)}"
            request = urllib.request.Request(url, headers={"Accept-Encoding": "gzip"})
            if self._token:
                request.add_unredirected_header("Authorization", f"Bearer {self._token}")
            with urllib.request.urlopen(request, timeout=_SECONDS) as response:
                data = response.read(limits.FETCHED_BYTES)
                if response.length:  # It promised more.
                    raise http.client.IncompleteRead(b"", response.length)
                is_packed = response.headers.get("Content-Encoding") == "gzip"
            return gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.FETCHED_BYTES) if is_packed else data
        except urllib.error.HTTPError as error:
            raise self._refusal(error) from error
        except (OSError, EOFError, ValueError, http.client.HTTPException) as error:
            cause = "the address or the token is malformed" if isinstance(error, ValueError) else first_line(error)
            raise BrickworkError(
                "connection_failed",
                f"{self.origin} could not be read ({cause}), so nothing was changed. Check that it is serving, and "
                "run the command again.",
                address=self.origin,
            ) from error

    def _refusal(self, error: urllib.error.HTTPError) -> BrickworkError:
        if error.code == 401:
            cause = "refused the token" if self._token else "needs its token"
            message = (
                f"{self.origin} {cause}. Give the one that it was started with, or printed: {option('token', 'TEXT')}"
            )
            return BrickworkError("wrong_token", message, address=self.origin)
        try:
            detail = str(json.loads(error.read(10_000))["detail"])
        except (OSError, *settings.MALFORMED):
            detail = "Check the address, and that the server is up."
        kind = NotFound if error.code == 404 else BrickworkError
        message = f"{self.origin} answered {error.code}, so nothing was changed. {detail}"
        return kind("server_refused", message, address=self.origin, status=error.code)

    def _not_ours(self) -> BrickworkError:
        message = f"{self.origin} does not answer as Brickwork 0.2 or later does. Check the address, or upgrade it."
        return BrickworkError("not_a_server", message, address=self.origin)
