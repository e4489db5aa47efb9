"""PostgreSQL as the machine has it: of another major version than the embedded one, and built with TLS."""

import os
import shutil
import subprocess

import psycopg
import pytest
from django.core.management import CommandError
from django.db import connection

from fleet.config import backups, programs
from fleet.config.embedded import DatabaseUnavailable, EmbeddedDatabase
from tests.config.test_backup import RELEASES
from tests.site import Site, free_port


@pytest.fixture
def site():
    site = Site()
    yield site
    shutil.rmtree(site.folder)


@pytest.fixture
def older(site):
    """The site's data folder, made by another major version."""
    others = {major: path for major, path in programs.installed("initdb").items() if 15 <= major < programs.MAJOR}
    if not others or not shutil.which("openssl"):
        pytest.skip("needs openssl, and an older PostgreSQL server installed")
    site.database._make_folder()
    made = site.database._run(others[max(others)], "-U", "coilwatch", "-E", "UTF8", "--no-sync", site.database.cluster)
    assert made.returncode == 0, made.stderr
    configure(site, "listen_addresses = ''\nunix_socket_directories = '.'\n")
    return site


def configure(site, lines):
    with (site.database.cluster / "postgresql.conf").open("a") as settings:
        settings.write(lines)


def test_another_versions_folder_opens_and_backups_are_encrypted_where_the_server_offers_it(older, tmp_path):
    cluster, port = older.database.cluster, free_port()
    key = ["-newkey", "rsa:2048", "-nodes", "-keyout", "server.key", "-out", "server.crt", "-subj", "/CN=localhost"]
    subprocess.run(["openssl", "req", "-x509", *key], cwd=cluster, check=True, capture_output=True)
    os.chown(cluster / "server.key", cluster.stat().st_uid, -1)
    configure(older, f"listen_addresses = '127.0.0.1'\nport = {port}\nssl = on\nlog_connections = on\n")
    older.database.url = older.database.url.replace("5432", str(port))
    address = f"postgresql://coilwatch@localhost:{port}/postgres"

    with older.database.joined():
        with psycopg.connect(address, autocommit=True) as session:
            session.execute("CREATE DATABASE verified")
        older.environment["DATABASE_URL"] = address
        older.command("restore", max(RELEASES.glob("*.backup")))
        older.command("backup", tmp_path / "site.backup")
        log = older.database.log.read_text().splitlines()
        ours = [line for line in log if "application_name=pg_dump" in line or "application_name=psql" in line]
        assert ["SSL enabled" in line for line in ours] == [True, True]

        (cluster / "pg_hba.conf").write_text("local all all trust\nhostssl all all 127.0.0.1/32 trust\n")
        older.sql("SELECT pg_reload_conf()")
        verified = f"verified?sslmode=verify-full&sslrootcert={cluster / 'server.crt'}"
        older.environment["DATABASE_URL"] = address.removesuffix("postgres") + verified
        older.command("restore", tmp_path / "site.backup")
        older.command("backup", tmp_path / "site.backup")
        assert older.sql("SELECT code FROM assets_transformer") == [("T1",)]


def test_a_folder_of_a_version_that_is_not_installed_gets_the_remedy(site):
    site.database.cluster.mkdir(parents=True)
    (site.database.cluster / "PG_VERSION").write_text("99\n")
    with pytest.raises(DatabaseUnavailable, match="Install PostgreSQL 99"), EmbeddedDatabase(site.folder).joined():
        pass


def test_a_newer_server_is_backed_up_with_its_own_client_if_that_is_installed(db, monkeypatch, tmp_path):
    monkeypatch.setattr(connection, "pg_version", 990_001)
    with pytest.raises(CommandError, match="postgresql-client-99"):
        backups.backup(tmp_path / "site.backup")

    real = programs.packaged(programs.PROGRAMS) / "pg_dump"
    (newer := tmp_path / "pg_dump").write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo "pg_dump (PostgreSQL) 99.1" || exec "{real}" "$@"\n'
    )
    newer.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    backups.backup(tmp_path / "site.backup")
    assert (tmp_path / "site.backup").read_bytes().startswith(b"PGDMP")
