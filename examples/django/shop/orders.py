from shop.models import Order


def list_orders() -> list[tuple[str, int]]:
    orders = Order.objects.select_related("customer").order_by("id")
    return [(order.customer.name, order.total) for order in orders]
