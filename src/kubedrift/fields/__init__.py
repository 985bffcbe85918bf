"""General handling of fields: paths, schemas, values, patterns, quantities, field sets and list alignment. No I/O."""
