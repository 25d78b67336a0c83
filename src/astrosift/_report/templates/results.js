sourceList({ filters: [...FILTERS, PICTURED], sorts: SORTS, show: embeddedCard });
