"""harness keys ..."""

from pathlib import Path
from typing import Any

import click

from harness.cli import options as shared
from harness.cli.printing import say, show, show_json, show_table


@click.group()
def keys() -> None:
    """Manage your signing key, and the keys that you trust."""


@keys.command("show")
@shared.as_json
def show_key(as_json: bool) -> None:
    """Show your key's id and file. The key is made if there is none."""
    from harness.attest.keys import own_key, private_key_path
    from harness.files import as_text

    key = own_key()
    facts = {
        "keyid": key.keyid,
        "public_key": key.public_key,
        "private_key_file": as_text(str(private_key_path())),
    }
    show_json(facts) if as_json else show("\n".join(f"{name}: {value}" for name, value in facts.items()))


@keys.command()
@click.option("-o", "--output", type=shared.PATH, help="Write here. Default: stdout.")
@click.option("--name", default="unnamed", help="How the key is shown to those who trust it.")
@click.option(
    "--role",
    "roles",
    type=click.Choice(["submitter", "auditor"]),
    multiple=True,
    default=["submitter"],
    show_default=True,
)
@click.option("--pem", is_flag=True, help="As PEM, for openssl.")
def export(output: Path | None, name: str, roles: Any, pem: bool) -> None:
    """Write your public key as a trust file that others pass to --trust."""
    from harness.attest.keys import TrustFile, own_key
    from harness.files import pretty_json, write_new

    key = own_key(name, roles)
    content = key.pem() if pem else pretty_json(TrustFile([key]))
    write_new(output, content) if output else click.echo(content, nl=False)


@keys.command()
@click.argument("file", type=shared.FILE)
def trust(file: Path) -> None:
    """Trust the keys in FILE from now on."""
    from harness.attest.keys import read_trust_file, save_keys

    added = read_trust_file(file)
    save_keys(added)
    for key in added:
        say(f"Saved {key.name} ({key.keyid})")


@keys.command()
@click.argument("keyid")
def revoke(keyid: str) -> None:
    """Refuse everything signed by the key whose id starts with KEYID."""
    from harness.attest.keys import revoke

    key = revoke(keyid)
    say(f"Revoked {key.name} ({key.keyid})")


@keys.command("list")
@shared.trust
@shared.as_json
def list_keys(trust: tuple[Path, ...], as_json: bool) -> None:
    """List the keys that you trust or have revoked."""
    from harness.attest.keys import trusted_keys

    rows = [
        {"keyid": key.keyid, "name": key.name, "roles": key.roles, "revoked": key.revoked}
        for key in trusted_keys(trust)
    ]
    if as_json:
        return show_json(rows)
    show_table(
        ("keyid", "name", "roles"),
        (
            (key.keyid, key.name, "revoked" if key.revoked else ", ".join(key.roles))
            for key in trusted_keys(trust)
        ),
    )


COMMANDS = [keys]
