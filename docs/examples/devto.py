"""Reads or writes the title and body of one DEV.to article, as JSON.

    devto.py read ID
    devto.py write ID < state.json

DEVTO_API_KEY must be set both for the agent and where you run doover. DEVTO_API_URL names another Forem site.
"""

import itertools
import json
import os
import sys
import urllib.request
from typing import Any, Optional

FIELDS = ("title", "body_markdown")


def call(method: str, path: str, body: Optional[dict[str, Any]] = None) -> Any:
    request = urllib.request.Request(
        os.environ.get("DEVTO_API_URL", "https://dev.to/api") + path,
        method=method,
        data=None if body is None else json.dumps(body).encode(),
        headers={
            "api-key": os.environ["DEVTO_API_KEY"],
            "Accept": "application/vnd.forem.api-v1+json",
            "Content-Type": "application/json",
            "User-Agent": "doover",
        },
    )
    with urllib.request.urlopen(request, timeout=10) as response:
        return json.load(response)


def read(article_id: int) -> dict[str, str]:
    # /articles/ID has no drafts and may answer from a cache. The owner's own list has neither fault.
    for page in itertools.count(1):
        articles = call("GET", f"/articles/me/all?per_page=100&page={page}")
        if not articles:
            break
        for article in articles:
            if article["id"] == article_id:
                return {field: article[field] for field in FIELDS}
    raise LookupError(f"this account has no article {article_id}")


def write(article_id: int, wanted: dict[str, str]) -> None:
    # The API has no conditional write. Sending only what differs keeps a late edit to the other field.
    with open(os.environ["DOOVER_EXPECTED"], encoding="utf-8") as file:
        expected = json.load(file)
    changed = {field: wanted[field] for field in FIELDS if wanted[field] != expected[field]}
    call("PUT", f"/articles/{article_id}", {"article": changed})


def main(verb: str, key: str) -> None:
    if verb == "read":
        print(json.dumps(read(int(key)), indent=2))
    else:
        write(int(key), json.load(sys.stdin))


if __name__ == "__main__":
    if "DEVTO_API_KEY" not in os.environ:
        sys.exit("DEVTO_API_KEY is not set")
    try:
        main(*sys.argv[1:])
    except (OSError, LookupError, ValueError) as error:
        sys.exit(str(error))
