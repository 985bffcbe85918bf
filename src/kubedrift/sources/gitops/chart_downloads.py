"""Downloads charts from HTTP repositories and OCI registries with `helm pull`, and keeps them on disk."""

import contextlib
import hashlib
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from kubedrift.atomic_files import replacing, write_private
from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError
from kubedrift.manifests.load import public_url
from kubedrift.objects import Object, dig
from kubedrift.sources.gitops.chart_files import ChartFiles, map_in, read_archive, read_map
from kubedrift.sources.gitops.helm_program import Helm
from kubedrift.sources.gitops.oci_tags import Registry
from kubedrift.sources.gitops.versions import is_constraint, newest
from kubedrift.yamlio.writer import dump

_NAME = r"\w[\w.-]*(?:/\w[\w.-]*)*"
_DIGEST = r"sha256:[0-9a-f]{64}"
_TAG = r"\w[\w.+-]{0,127}"
_REPOSITORY = "source"  # This is the repository's name in the private configuration that helm gets.


def is_exact(version: str) -> bool:
    """Tells whether the text names one version. `1.2` does not: it is a range."""
    return re.fullmatch(r"v?\d+\.\d+\.\d+(?:-[\w.-]+)?(?:[+_][\w.-]+)?", version, re.ASCII) is not None


class Download(NamedTuple):
    files: ChartFiles
    digest: str  # That of the OCI manifest. It is empty for an HTTP repository.


class Downloads:
    """Safe to call from many threads. `cache` may be shared with other processes."""

    def __init__(self, helm: Helm, cache: Path) -> None:
        self._helm, self._cache, self._once = helm, cache, Once()

    def get(self, url: str, name: str, version: str, *, plain_http: bool = False, tag_filter: str = "") -> Download:
        """Takes a version or a range. From a registry it also takes a tag or a digest, and `name` may be empty."""
        try:
            url = _checked(url, name)
            if url.startswith("oci://"):
                return self._from_registry(f"{url}/{name}" if name else url, version, plain_http, tag_filter)
            return self._from_index(url, name, version)
        except KubedriftError as error:
            what = " ".join(filter(None, ("chart", name, version)))
            where = public_url(url) if "://" in url else url.rpartition("@")[2]
            raise KubedriftError(f"cannot download {what} from {where}: {error}") from None

    def _from_index(self, url: str, name: str, version: str) -> Download:
        if not is_constraint(version or "*"):
            raise KubedriftError("that is not a version or a range of versions")
        if cached := self._cached(f"{url} {name}", version):
            return cached
        flags = self._once.get(url, lambda: self._fetch_index(url))
        return self._pull(f"{url} {name}", version, [*flags, f"--version={version or '*'}", f"{_REPOSITORY}/{name}"])

    def _fetch_index(self, url: str) -> list[str]:
        """Returns the flags with which helm finds the repository, its index, and the user's own login to it."""
        folder = self._helm.new_folder()
        listed = self._once.get("logins", self._own_repositories)
        own = next((entry for entry in listed if str(entry.get("url")).rstrip("/") == url), {})
        entry = {**own, "name": _REPOSITORY, "url": url}
        write_private(folder / "repositories.yaml", dump({"repositories": [entry]}))
        flags = [f"--repository-config={folder / 'repositories.yaml'}", f"--repository-cache={folder}"]
        self._helm.download(["repo", "update", *flags])
        return flags

    def _own_repositories(self) -> list[Object]:
        path = Path(self._helm.run(["env", "HELM_REPOSITORY_CONFIG"]).strip())
        try:
            listed = dig(read_map(path.read_bytes(), str(path)), "repositories")
        except OSError:
            return []
        return [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []

    def _from_registry(self, url: str, version: str, plain_http: bool, tag_filter: str) -> Download:
        registry = Registry(url, plain_http=plain_http)
        version = version or "*"
        # helm knows neither filters, nor tags that are no version, nor tags in a range that start with `v`.
        if not is_exact(version) and is_constraint(version) and (tags := registry.tags(tag_filter)) is not None:
            version = newest((tag.replace("_", "+") for tag in tags), version) or ""
            if not version:
                raise KubedriftError("no tag is in that range")
        if not (is_exact(version) or is_constraint(version) or re.fullmatch(_DIGEST, version)):
            if not re.fullmatch(_TAG, version, re.ASCII):
                raise KubedriftError("that is not a version, a range, a tag or a digest")
            version = registry.digest_of(version)
        operands = [f"{url}@{version}"] if ":" in version else [f"--version={version.replace('_', '+')}", url]
        return self._cached(url, version) or self._pull(url, version, ["--plain-http"] * plain_http + operands)

    def _pull(self, chart: str, version: str, arguments: list[str]) -> Download:
        folder = self._helm.new_folder()
        printed = self._helm.download(["pull", f"--destination={folder}", *arguments])
        archives = [path for path in folder.iterdir() if path.is_file()]
        if len(archives) != 1:
            raise KubedriftError("helm succeeded, but saved no chart")
        data, found = archives[0].read_bytes(), re.search(rf"(?m)^Digest: ({_DIGEST})", printed)
        download = Download(read_archive(data), found[1] if found else "")
        pinned = version if _is_pinned(version) else str(map_in(download.files, "Chart.yaml").get("version"))
        with contextlib.suppress(OSError):  # A cache that cannot be written only costs time.
            self._cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(self._path(chart, pinned), download.digest.encode() + b"\n" + data):
                pass
        return download

    def _cached(self, chart: str, version: str) -> Download | None:
        """Returns None for a range, and for a file that is missing or damaged."""
        if not _is_pinned(version):
            return None
        try:
            digest, _, data = self._path(chart, version).read_bytes().partition(b"\n")
            return Download(read_archive(data), digest.decode(errors="replace"))
        except (OSError, KubedriftError):
            return None

    def _path(self, chart: str, version: str) -> Path:
        return self._cache / hashlib.sha256(f"{chart} {version}".encode(errors="replace")).hexdigest()


def _is_pinned(version: str) -> bool:
    return is_exact(version) or re.fullmatch(_DIGEST, version) is not None


def _checked(url: str, name: str) -> str:
    """Returns the URL without a final slash. Any other scheme would read a local file or start a plugin of helm."""
    try:
        parts = urlsplit(url)
    except ValueError:
        raise KubedriftError("the URL is not valid") from None
    if not url.startswith(("http://", "https://", "oci://")) or not parts.hostname or re.search(r"[\0- ]", url):
        raise KubedriftError("only http://, https:// and oci:// repositories can be read")
    if not re.fullmatch(_NAME, name, re.ASCII) and (name or parts.scheme != "oci"):
        raise KubedriftError("that is not the name of a chart")
    return url.rstrip("/")
