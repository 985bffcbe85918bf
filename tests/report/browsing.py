"""Uses and reads an HTML report that is open in the browser."""

API, DB, NGINX, SECRET = "Deployment shop/api", "StatefulSet shop/db", "ConfigMap edge/nginx", "Secret shop/db"
PHONE = (390, 760)


def choose(page, **filters):
    for name, label in filters.items():
        page.select_option(f"[name={name}]", label=label)


def search(page, words):
    page.fill("[name=search]", words)


def seen(page, selector):
    """Returns the text of the elements that are neither hidden nor in a closed fold."""
    script = "nodes => nodes.filter(node => node.checkVisibility()).map(node => node.textContent)"
    return [" ".join(text.split()) for text in page.eval_on_selector_all(selector, script)]


def cards(page):
    return seen(page, ".object > summary b")


def is_in_sight(page, selector):
    """Checks that the first such element that is shown starts on the screen, below the filter bar."""
    script = """async nodes => {
        for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);  // Cards are laid out as they appear.
        const { top } = nodes.find(node => node.checkVisibility()).getBoundingClientRect();
        return top >= document.getElementById("filters").getBoundingClientRect().bottom && top < innerHeight - 15;
    }"""
    return page.eval_on_selector_all(selector, script)
