import json

SMTP_PASSWORD = "mail-pa55word"


def as_yaml(options):
    return "".join(f"{key}: {json.dumps(value)}\n" for key, value in options.items())


def set_defaults(streams, **options):
    streams.file("work/default.yml", as_yaml(options))


def encrypt(streams, clear):
    run = streams.run("encrypt", clear)
    assert run.status == 0, run.err
    return run.out.strip()


def traces(streams, *flags):
    """All that a work folder's users can see, but for default.yml and the key."""
    shown = [streams.run(*command, *flags) for command in (["routes"], ["routes", "--json"], ["audit", "--json"])]
    shown.append(streams.run("query", "SELECT * FROM _streams_loads", *flags))
    assert [run.err for run in shown if run.status] == []
    files = [path for name in ("configs", "logs", "rejected") for path in (streams.work / name).rglob("*.*")]
    return "".join([run.out + run.err for run in shown] + [path.read_text(errors="replace") for path in files])
