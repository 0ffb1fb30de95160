"""Starts a server on a throwaway database, and holds it to its own description."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

HERE = Path(__file__).parent
KEY = "an-admin-key-for-this-check"
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
PROCESSES = 2
# A run that met only refusals would prove little.
LEAST_SHARE_OF_SUCCESSES = 0.9

Json = dict[str, Any]


@contextmanager
def server(binary: str) -> Iterator[str]:
    """No worker runs, so no webhook is ever called."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("EARMARK_POSTGRES_") or not name.startswith(("EARMARK_", "DATABASE_URL"))
    }
    with tempfile.TemporaryDirectory() as data_dir:
        command = [binary, "--data-dir", data_dir, "--listen", "127.0.0.1:0", "--admin-key", KEY, "--log", "warn"]
        command += ["--no-workers", "--webhook-allow-private"]
        with subprocess.Popen(command, env=inherited, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                greeting = process.stdout.readline()
                if "listening on " not in greeting:
                    sys.exit("the server did not start")
                yield greeting.split()[-1]
            finally:
                process.terminate()


def check_parameters(document: Json) -> None:
    """A URL or a header carries only plain values, so anything else describes a Rust type and not the request."""
    for methods in document["paths"].values():
        for operation in methods.values():
            for parameter in operation["parameters"]:
                schema = parameter["schema"].get("items", parameter["schema"])
                if "$ref" not in schema and schema.get("type") not in ("string", "integer", "boolean"):
                    sys.exit(f"{operation['operationId']}: {parameter['name']} is not described as a plain value")


def for_fuzzing(document: Json) -> Json:
    """Without streams, which never end, and with answers closed, so that a field that is not described fails."""
    for methods in document["paths"].values():
        for method, operation in list(methods.items()):
            if "text/event-stream" in operation["responses"].get("200", {}).get("content", {}):
                del methods[method]
    for schema in document["components"]["schemas"].values():
        if "properties" in schema:
            schema.setdefault("additionalProperties", False)
    return document


def fuzz(url: str, document: Json, folder: Path, arguments: list[str]) -> bool:
    """In several processes, since making up requests takes far longer than answering them."""
    (folder / "successes").mkdir()
    settings = {"SCHEMATHESIS_HOOKS": "hooks", "PYTHONPATH": str(HERE), "EARMARK_URL": url, "EARMARK_KEY": KEY}
    environment = os.environ | settings
    paths = [(path, methods) for path, methods in document["paths"].items() if methods]

    def run(share: int) -> bool:
        (folder / f"{share}.json").write_text(json.dumps(document | {"paths": dict(paths[share::PROCESSES])}))
        command = ["schemathesis", "--config-file", str(HERE / "schemathesis.toml"), "run", f"{share}.json"]
        command += ["--url", url, "--header", f"Authorization: Bearer {KEY}", "--checks", ",".join(CHECKS), *arguments]
        result = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, check=False)
        print(result.stdout[result.stdout.find("Test cases:") :] if result.returncode == 0 else result.stdout)
        return result.returncode == 0

    with ThreadPoolExecutor(PROCESSES) as pool:
        return all(list(pool.map(run, range(PROCESSES))))


def check_successes(document: Json, folder: Path) -> None:
    operations = {operation["operationId"] for methods in document["paths"].values() for operation in methods.values()}
    missed = sorted(operations - set(os.listdir(folder / "successes")))
    print(f"{len(operations) - len(missed)} of {len(operations)} operations succeeded. Only refused: {missed}")
    if len(missed) > len(operations) * (1 - LEAST_SHARE_OF_SUCCESSES):
        sys.exit("too many operations were only refused: give them something to work on in fixtures.py")


def buy(url: str, folder: Path) -> None:
    """By the manual's own command."""
    manual = (HERE / "../../docs/clients.md").read_text().splitlines()
    (command,) = (line for line in manual if line.startswith("openapi-python-client "))
    subprocess.run(command, shell=True, cwd=folder, env=os.environ | {"EARMARK_URL": url}, check=True)
    environment = os.environ | {"PYTHONPATH": str(folder)}
    subprocess.run([sys.executable, HERE / "purchase.py", url, KEY], env=environment, check=True)


def main(binary: str, folder: Path, arguments: list[str]) -> None:
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with server(binary) as url:
        document = for_fuzzing(httpx.get(f"{url}/openapi.json").raise_for_status().json())
        check_parameters(document)
        buy(url, folder)
        if not fuzz(url, document, folder, arguments):
            sys.exit("the server and its description disagree")
        check_successes(document, folder)


if __name__ == "__main__":
    try:
        main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
