from streams.cli.main import start

start()
