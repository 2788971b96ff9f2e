-- The shape of every table, and what tells whether its rows may have changed without any of them being written.
WITH labels AS (
  SELECT md5(coalesce(string_agg(oid || enumlabel, ',' ORDER BY oid), '') || (
    SELECT coalesce(string_agg(attrelid || '.' || attnum, ',' ORDER BY attrelid, attnum), '')
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE relkind = 'c' AND NOT attisdropped)) AS digest
  FROM pg_enum
)
SELECT json_build_object(
  'oid', c.oid::int8,
  'id', json_build_object('kind', 'table', 'schema', n.nspname, 'name', c.relname),
  'verb', CASE c.relpersistence WHEN 'u' THEN 'CREATE UNLOGGED TABLE' ELSE 'CREATE TABLE' END,
  'partition', CASE WHEN c.relispartition THEN format(' PARTITION OF %s %s', parents.names, pg_get_expr(c.relpartbound, c.oid)) END,
  'options', concat(CASE WHEN NOT c.relispartition THEN ' INHERITS (' || parents.names || ')' END,
    CASE c.relkind WHEN 'p' THEN ' PARTITION BY ' || pg_get_partkeydef(c.oid) END,
    ' WITH (' || array_to_string(c.reloptions, ', ') || ')'),
  'columns', (SELECT coalesce(json_agg(json_build_object(
      'number', a.attnum, 'name', a.attname, 'is_generated', a.attgenerated <> '',
      'definition', concat(format_type(a.atttypid, a.atttypmod),
        (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation
         WHERE oid = a.attcollation AND oid <> t.typcollation),
        CASE WHEN a.attnotnull THEN ' NOT NULL' END,
        CASE WHEN a.attgenerated = '' THEN ' DEFAULT ' || pg_get_expr(d.adbin, d.adrelid)
          ELSE format(' GENERATED ALWAYS AS (%s)%s', pg_get_expr(d.adbin, d.adrelid),
            CASE a.attgenerated WHEN 's' THEN ' STORED' END) END,
        (SELECT format(' GENERATED %s AS IDENTITY (SEQUENCE NAME %s INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s%s)',
           CASE a.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, s.seqrelid::regclass,
           s.seqincrement, s.seqmin, s.seqmax, s.seqstart, s.seqcache, CASE WHEN s.seqcycle THEN ' CYCLE' END)
         FROM pg_depend o JOIN pg_sequence s ON s.seqrelid = o.objid
         WHERE a.attidentity <> '' AND o.classid = c.tableoid AND o.refclassid = c.tableoid AND o.refobjid = c.oid
           AND o.refobjsubid = a.attnum AND o.deptype = 'i'))
    ) ORDER BY a.attnum), '[]')
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
  'key', (SELECT coalesce(json_agg(attname ORDER BY nth), '[]')
    FROM pg_constraint k, unnest(k.conkey) WITH ORDINALITY u (number, nth), pg_attribute
    WHERE k.conrelid = c.oid AND k.contype = 'p' AND attrelid = c.oid AND attnum = number),
  'holds_rows', c.relkind = 'r',
  'is_readable', has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid),
  'bytes', coalesce(pg_relation_size(c.oid), 0) + coalesce(pg_relation_size(nullif(c.reltoastrelid, 0)), 0),
  'mark', concat_ws(' ', c.oid, c.relfilenode, c.relnatts, labels.digest))
FROM labels, pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (SELECT string_agg(inhparent::regclass::text, ', ' ORDER BY inhseqno) FROM pg_inherits WHERE inhrelid = c.oid) parents (names)
WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
