"use strict";
{% include "cards.js" %}

{% include "list.js" %}

{% include page ~ ".js" %}
