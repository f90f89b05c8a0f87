"""What can be asked of an upload, and how the copy of the page that holds the file does it."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace
from pydantic import SecretStr

from stream.inputs.query_fields import fields_of
from stream.inputs.upload.job import Account, Choices
from stream.services.web.uploads import Upload, Uploads
from stream.settings import Settings
from stream.store.interface import PostStore
from stream.store.posts import readable
from stream.watch.brands import Brands


class Look(msgspec.Struct, tag=True):
    """Only says how it stands."""


class Check(msgspec.Struct, tag=True):
    choices: Choices


class Import(msgspec.Struct, tag=True):
    labels_are_random: bool | None


class Cancel(msgspec.Struct, tag=True):
    """Stops the import."""


class Discard(msgspec.Struct, tag=True):
    """Is answered with None."""


class ReadSkipped(msgspec.Struct, tag=True):
    """Is answered with the next bytes of the skipped rows, and at their end with none."""

    position: int


Step = Look | Check | Import | Cancel | Discard | ReadSkipped


class UploadSteps:
    def __init__(
        self, settings: Settings, uploads: Uploads, store: PostStore, brands: Callable[[], Brands]
    ) -> None:
        self._settings, self._uploads, self._store, self._brands = settings, uploads, store, brands

    def take(self, upload: Upload, step: Step) -> object:
        """Unless the step says otherwise, gives the upload as the API presents it."""
        match step:
            case Check(choices):
                upload.check(choices)
            case Import(labels_are_random):
                upload.start_import(self._kafka(), labels_are_random)
            case Cancel():
                upload.cancel()
            case Discard():
                self._uploads.remove(upload)
                return None
            case ReadSkipped(position):
                return upload.skipped_rows(position)
        return self._present(upload)

    def _kafka(self) -> dict[str, object]:
        return msgspec.to_builtins(
            self._settings.kafka.model_dump(exclude_defaults=True),
            enc_hook=lambda it: it.get_secret_value() if isinstance(it, SecretStr) else str(it),
        )

    def _present(self, upload: Upload) -> dict[str, Any]:
        state = upload.state  # First, so that what follows is at least as new as it.
        return {
            "id": upload.id,
            "name": upload.name,
            "state": state,
            "error": upload.error,
            "choices": upload.choices,
            "account": upload.account and _readable(upload.account),
            "share_checked": upload.share_read() if state == "checking" else 1,
            "read": upload.read,
            "sent": upload.sent,
            "visible": self._visible(upload),
        }

    def _visible(self, upload: Upload) -> int:
        """About how many of the sent posts have come through the scorer. Exact up to 200 posts."""
        sent, marks, brands = upload.sent, upload.marks, self._brands()
        drops_unnamed = self._settings.scorer.only_brands and bool(brands.names)
        unseen = [post for post in marks if post.id not in upload.marks_seen]
        stored = self._store.get_many([post.id for post in unseen])
        upload.marks_seen.update(
            post.id
            for post in unseen
            if post.id in stored
            or (drops_unnamed and not brands.named_in([post.text], [fields_of(post)])[0])
        )
        return sent * sum(post.id in upload.marks_seen for post in marks) // max(len(marks), 1)


def _readable(account: Account) -> Account:
    return replace(account, first=[replace(it, text=readable(it.text)) for it in account.first])
