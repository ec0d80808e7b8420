"""Bringing a file into a study through its preview, as a script could."""

import html
import re

FIELDS = {"results/upload": "files"}


def send(client, study, path, content, name="file.csv", **choices):
    """Choices such as `column_2_role` go to the field `column.2.role`."""
    data = {
        re.sub(r"^column_(\d+)_", r"column.\1.", key): choice for key, choice in choices.items()
    }
    files = {FIELDS.get(path, "file"): (name, content)}
    return client.post(f"/studies/{study.id}/{path}", files=files, data=data)


def store(client, study, path, content, name="file.csv", **choices):
    return send(client, study, path, content, name, store="true", **choices)


def preview(client, study, path, content, **choices):
    """Its text, without the menus."""
    page = send(client, study, path, content, **choices).raise_for_status().json()["preview"]
    words = re.sub(r"(?s)<select.*?</select>|<[^>]*>", " ", page)
    return " ".join(html.unescape(words).split())
