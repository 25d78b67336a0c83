"""Ways to look into a page, and to work it."""

import base64
import io
import json
import re
from dataclasses import replace

import numpy as np
from PIL import Image
from playwright.sync_api import expect
from werkzeug import Response


def content_of(path):
    return json.loads(re.search(r'id="content">(.*)</script>', path.read_text())[1])


def pixels(address):
    picture = Image.open(io.BytesIO(base64.b64decode(address.split(",")[1])))
    return np.asarray(picture.convert("RGBA"))


def plot_pixels(page, selector):
    """Return each of some plots as the browser draws it, at its own size."""
    addresses = page.locator(selector).evaluate_all(
        """(images) => Promise.all(images.map(async (image) => {
            while (!image.src) await new Promise(requestAnimationFrame);
            await image.decode();
            const [width, height] = ["width", "height"].map((side) => image.getAttribute(side));
            const canvas = Object.assign(document.createElement("canvas"), { width, height });
            const context = Object.assign(canvas.getContext("2d"), { fillStyle: "white" });
            context.fillRect(0, 0, width, height);
            context.drawImage(image, 0, 0, width, height);
            return canvas.toDataURL();
        }))"""
    )
    return list(map(pixels, addresses))


def names(page):
    return page.locator("#rows h3").all_text_contents()


def changed(model, **settings):
    return replace(model, recipe=model.recipe.with_settings(settings))


def intercept_once(server, path, change):
    """Pass the review's next reply at a path through a function.

    This is done in the server, since a request can slip past a new `page.route`.
    """
    application = server.http.app

    def intercepting(environ, start_response):
        if path not in environ["PATH_INFO"]:
            return application(environ, start_response)
        server.http.app = application
        return change(Response.from_app(application, environ))(environ, start_response)

    server.http.app = intercepting


def shows(page, text):
    """Wait until a review has saved everything, and check what it shows then."""
    expect(page.locator("#review")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#current")).to_contain_text(text)


def press(page, key, then):
    page.keyboard.press(key)
    shows(page, then)
