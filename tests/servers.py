"""Real servers on loopback, for as long as the tests run."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
import sqlalchemy as sa

from resources.mysql.database import parse_url

# The data need not outlive the server, and most of its work is to create tables.
QUICK_MYSQL = [
    *("--skip-log-bin", "--performance-schema=OFF", "--tls-version=", "--auto-generate-certs=OFF"),
    *("--innodb-flush-log-at-trx-commit=0", "--innodb-flush-method=nosync", "--innodb-doublewrite=OFF"),
    *("--innodb-file-per-table=OFF", "--innodb-log-writer-threads=OFF"),
]


def program(name):
    """Where a program is. Without it a test is skipped, except in CI."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return os.path.realpath(path)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return result


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port, **options):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    try:
        wait_for(lambda: process.poll() is not None or listening(port))
        assert process.poll() is None, f"{command[0]} did not start"
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        process.kill()
        process.wait()


@contextmanager
def mysql_server(folder, name="mysqld"):
    port = free_port()
    mysqld = [program(name), "--no-defaults", f"--datadir={folder}/data", *["--user=root"] * (os.geteuid() == 0)]
    mysqld += QUICK_MYSQL
    subprocess.run([*mysqld, "--initialize-insecure"], check=True, capture_output=True)
    with running([*mysqld, "--bind-address=127.0.0.1", f"--port={port}", "--socket=", "--mysqlx=OFF"], port):
        yield f"mysql://root@127.0.0.1:{port}/mysql"


@contextmanager
def postgres_server():
    port = free_port()
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:  # pytest's folders are closed to other users
        if user:
            shutil.chown(folder, "nobody")
        initdb = [program("initdb"), "-D", folder, "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(initdb, check=True, capture_output=True, cwd=folder, **user)
        postgres = [program("postgres"), "-D", folder, "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with running(postgres, port, cwd=folder, **user) as process:
            wait_for(lambda: "ready" in Path(folder, "postmaster.pid").read_text())
            try:
                yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
            finally:
                process.send_signal(signal.SIGINT)  # on SIGTERM alone it would wait for its clients


@contextmanager
def milvus_server(folder):
    """A full server, as .ci/milvus installs it. It listens on every interface, so it gets a network of its own."""
    from pymilvus import MilvusClient, MilvusException

    port = free_port()
    isolated = [sys.executable, "-P", Path(__file__).with_name("isolated.py"), str(port), "19530"]
    uri = f"http://127.0.0.1:{port}"

    def answers():
        assert process.poll() is None, "milvus did not start"
        with suppress(MilvusException), closing(MilvusClient(uri, timeout=1, dedicated=True)) as client:
            return client.list_collections() == []

    with running([*isolated, program("milvus"), "run", "standalone"], port, cwd=folder) as process:
        wait_for(answers)
        yield uri


@contextmanager
def s3_server():
    """Yield the variables that lead a client to it, and nowhere else."""
    port = free_port()
    with running([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)], port):
        keys = dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "invented")
        yield keys | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_EC2_METADATA_DISABLED": "true"}


def new_bucket(variables):
    """Point this process at that server, and return the URL of an archive in an empty bucket."""
    from s3fs import S3FileSystem

    os.environ.update(variables)
    S3FileSystem.clear_instance_cache()
    S3FileSystem().mkdir(name := f"test-{uuid.uuid4().hex[:12]}")
    return f"s3://{name}/archive"


def new_database(server_url):
    """The URL of an empty database on that server."""
    name = f"test_{uuid.uuid4().hex[:12]}"
    engine = sa.create_engine(parse_url(server_url), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    return f"{server_url.rpartition('/')[0]}/{name}"
