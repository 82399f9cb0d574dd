"""The command that lends this machine to a deployment."""

import click


@click.command()
@click.option("--queue", default="dagster", hidden=True)
def worker(queue: str) -> None:
    """Run the steps that EVENTALIGN_BROKER_URL hands out, one at a time, until interrupted."""
    from eventalign.orchestration.broker import require_shared_stores
    from resources.home import open_home

    with open_home() as home:
        require_shared_stores(home)
        from eventalign.orchestration.worker import work

        work(home, queue)


COMMANDS = [worker]
