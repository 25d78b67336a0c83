"use strict";
{% for part in ["common", "figures", "cards", "search", "filters", "list", "shortlist", "charts", page] %}
{% include part ~ ".js" %}

{% endfor %}
