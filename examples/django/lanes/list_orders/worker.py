from collections.abc import Callable

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from evidence_lane import Case, serve


def setup(case: Case) -> Callable[[], object]:
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    settings.configure(INSTALLED_APPS=["shop"], DATABASES={"default": database})
    django.setup()
    call_command("migrate", run_syncdb=True, verbosity=0)

    # Models can be imported only once Django is set up.
    from shop.models import Customer, Order
    from shop.orders import list_orders

    for number in range(case.params["orders"]):
        customer = Customer.objects.create(name=f"customer {number}")
        Order.objects.create(customer=customer, total=number)
    case.watch(connection.connection)
    return list_orders


serve(setup=setup, measure=lambda list_orders, input, recorder: list_orders())
