-- Every item of a PostgreSQL database and each of its parts, in the server's own words. For version 12 and later.
-- It runs with an empty search_path, so that every name comes out with its schema.
WITH spaces AS (
  SELECT oid, nspname::text AS name, nspowner, nspacl FROM pg_namespace
  WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
),
-- What an extension or another object brings along.
implied AS (
  SELECT classid, objid FROM pg_depend WHERE deptype IN ('e', 'i') AND objsubid = 0 AND objid >= 16384
),
sequences AS (
  SELECT c.oid, c.relowner, c.relacl, d.refobjid AS table_oid, a.attname,
    format('CREATE %sSEQUENCE %s AS %s INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s%s',
      CASE c.relpersistence WHEN 'u' THEN 'UNLOGGED ' END, c.oid::regclass, format_type(s.seqtypid, NULL),
      s.seqincrement, s.seqmin, s.seqmax, s.seqstart, s.seqcache, CASE WHEN s.seqcycle THEN ' CYCLE' END) AS made
  FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid
  LEFT JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'a'
    AND d.refclassid = 'pg_class'::regclass
  LEFT JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
  WHERE ('pg_class'::regclass::oid, c.oid) NOT IN (SELECT * FROM implied)
),
-- `noun` and `sql_name` name it in DROP, COMMENT and ALTER; `grant_noun` names it in GRANT.
candidates (catalog, oid, kind, space, name, noun, grant_noun, sql_name, owner, acl, made) AS (
  SELECT 'pg_database'::regclass::oid, d.oid, 'database', '', '', 'DATABASE', 'DATABASE', quote_ident(d.datname),
    d.datdba, d.datacl,
    format('CREATE DATABASE %I TEMPLATE template0 ENCODING %L LC_COLLATE %L LC_CTYPE %L%s', d.datname,
      pg_encoding_to_char(d.encoding), d.datcollate, d.datctype,
      CASE j ->> 'datlocprovider'
        WHEN 'i' THEN format(' LOCALE_PROVIDER icu ICU_LOCALE %L', coalesce(j ->> 'daticulocale', j ->> 'datlocale'))
        WHEN 'b' THEN format(' LOCALE_PROVIDER builtin BUILTIN_LOCALE %L', j ->> 'datlocale') END)
  FROM pg_database d, to_jsonb(d) j WHERE d.datname = current_database()
  UNION ALL
  SELECT 'pg_namespace'::regclass, oid, 'schema', '', name, 'SCHEMA', 'SCHEMA', quote_ident(name), nspowner, nspacl,
    format('CREATE SCHEMA IF NOT EXISTS %I', name)
  FROM spaces
  UNION ALL
  SELECT 'pg_extension'::regclass, oid, 'extension', '', extname, 'EXTENSION', NULL, quote_ident(extname), NULL, NULL,
    format('CREATE EXTENSION IF NOT EXISTS %I SCHEMA %s', extname, extnamespace::regnamespace)
  FROM pg_extension WHERE oid >= 16384
  UNION ALL
  SELECT 'pg_type'::regclass, t.oid, 'type', n.name, t.typname,
    CASE t.typtype WHEN 'd' THEN 'DOMAIN' ELSE 'TYPE' END, 'TYPE', t.oid::regtype::text, t.typowner, t.typacl,
    CASE t.typtype
      WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', t.oid::regtype,
        (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid))
      WHEN 'c' THEN format('CREATE TYPE %s AS (%s)', t.oid::regtype,
        (SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
         FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped))
      WHEN 'r' THEN (SELECT format('CREATE TYPE %s AS RANGE (SUBTYPE = %s%s)', t.oid::regtype, rngsubtype::regtype,
        ', SUBTYPE_DIFF = ' || nullif(rngsubdiff, 0)::regproc) FROM pg_range WHERE rngtypid = t.oid)
      WHEN 'd' THEN format('CREATE DOMAIN %s AS %s%s%s%s%s', t.oid::regtype, format_type(t.typbasetype, t.typtypmod),
        (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation
         WHERE oid = t.typcollation AND collname <> 'default'),
        ' DEFAULT ' || pg_get_expr(t.typdefaultbin, 0), CASE WHEN t.typnotnull THEN ' NOT NULL' END,
        (SELECT string_agg(format(' CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)), '' ORDER BY conname)
         FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' AND convalidated))
    END
  FROM pg_type t JOIN spaces n ON n.oid = t.typnamespace
  WHERE ('pg_type'::regclass::oid, t.oid) NOT IN (SELECT * FROM implied)
  UNION ALL
  SELECT 'pg_proc'::regclass, p.oid, CASE p.prokind WHEN 'p' THEN 'procedure' ELSE 'function' END, n.name,
    format('%s(%s)', p.proname, oidvectortypes(p.proargtypes)),
    CASE p.prokind WHEN 'p' THEN 'PROCEDURE' WHEN 'a' THEN 'AGGREGATE' ELSE 'FUNCTION' END, 'ROUTINE',
    p.oid::regprocedure::text, p.proowner, p.proacl,
    CASE WHEN p.prokind <> 'a' THEN pg_get_functiondef(p.oid) ELSE
      (SELECT format('CREATE AGGREGATE %I.%I(%s) (SFUNC = %s, STYPE = %s%s%s)', n.name, p.proname,
         coalesce(nullif(pg_get_function_arguments(p.oid), ''), '*'), aggtransfn, aggtranstype::regtype,
         ', FINALFUNC = ' || nullif(aggfinalfn, 0)::regproc, ', INITCOND = ' || quote_literal(agginitval))
       FROM pg_aggregate WHERE aggfnoid = p.oid AND aggkind = 'n' AND NOT aggfinalextra) END
  FROM pg_proc p JOIN spaces n ON n.oid = p.pronamespace
  WHERE ('pg_proc'::regclass::oid, p.oid) NOT IN (SELECT * FROM implied)
  UNION ALL
  SELECT 'pg_class'::regclass, c.oid,
    CASE WHEN c.relkind IN ('r', 'p') THEN 'table' WHEN c.relkind = 'S' THEN 'sequence'
      WHEN c.relkind = 'f' THEN 'object' ELSE 'view' END,
    n.name, c.relname,
    CASE c.relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' WHEN 'S' THEN 'SEQUENCE'
      WHEN 'f' THEN 'FOREIGN TABLE' ELSE 'TABLE' END,
    CASE c.relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, c.oid::regclass::text, c.relowner, c.relacl,
    CASE WHEN c.relkind IN ('v', 'm') THEN format('CREATE %sVIEW %s%s AS%s%s',
        CASE c.relkind WHEN 'm' THEN 'MATERIALIZED ' END, c.oid::regclass,
        ' WITH (' || array_to_string(c.reloptions, ', ') || ')', rtrim(pg_get_viewdef(c.oid), ';'),
        CASE WHEN NOT c.relispopulated THEN ' WITH NO DATA' END)
      ELSE s.made END
  FROM pg_class c JOIN spaces n ON n.oid = c.relnamespace LEFT JOIN sequences s ON s.oid = c.oid
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND s.table_oid IS NULL
    AND ('pg_class'::regclass::oid, c.oid) NOT IN (SELECT * FROM implied)
  UNION ALL
  SELECT 'pg_collation'::regclass, c.oid, 'type', n.name, c.collname || ' (collation)', 'COLLATION', NULL,
    format('%I.%I', n.name, c.collname), c.collowner, NULL,
    format('CREATE COLLATION %I.%I (PROVIDER = %s, LOCALE = %L, DETERMINISTIC = %s)', n.name, c.collname,
      CASE c.collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
      coalesce(j ->> 'colllocale', j ->> 'colliculocale', j ->> 'collcollate'), c.collisdeterministic::text)
  FROM pg_collation c JOIN spaces n ON n.oid = c.collnamespace, to_jsonb(c) j
  WHERE ('pg_collation'::regclass::oid, c.oid) NOT IN (SELECT * FROM implied)
  UNION ALL
  -- These cannot be made again. They are listed so that their loss is said.
  SELECT catalog, oid, 'object', '', pg_describe_object(catalog, oid, 0), NULL, NULL, NULL, NULL, NULL, NULL
  FROM (SELECT tableoid AS catalog, oid FROM pg_operator UNION ALL SELECT tableoid, oid FROM pg_cast
    UNION ALL SELECT tableoid, oid FROM pg_opclass UNION ALL SELECT tableoid, oid FROM pg_ts_config
    UNION ALL SELECT tableoid, oid FROM pg_ts_dict UNION ALL SELECT tableoid, oid FROM pg_event_trigger
    UNION ALL SELECT tableoid, oid FROM pg_foreign_server UNION ALL SELECT tableoid, oid FROM pg_publication) other
  WHERE oid >= 16384 AND (catalog, oid) NOT IN (SELECT * FROM implied)
  UNION ALL
  SELECT 0, 0, 'object', '', 'large objects', NULL, NULL, NULL, NULL, NULL, NULL
  WHERE EXISTS (SELECT FROM pg_largeobject_metadata)
),
items AS MATERIALIZED (SELECT * FROM candidates),
relations AS MATERIALIZED (SELECT oid, sql_name FROM items WHERE catalog = 'pg_class'::regclass),
-- Everything that privileges can be granted on, with the item that it belongs to.
guarded (item_catalog, item, noun, sql_name, columns, owner, acl) AS (
  SELECT catalog, oid, grant_noun, sql_name, '', owner, acl FROM items WHERE acl IS NOT NULL
  UNION ALL
  SELECT 'pg_class'::regclass, table_oid, 'SEQUENCE', oid::regclass::text, '', relowner, relacl FROM sequences
  WHERE table_oid IS NOT NULL AND relacl IS NOT NULL
  UNION ALL
  SELECT 'pg_class'::regclass, r.oid, 'TABLE', r.sql_name, format(' (%I)', a.attname), NULL, a.attacl
  FROM relations r JOIN pg_attribute a ON a.attrelid = r.oid WHERE a.attacl IS NOT NULL AND NOT a.attisdropped
),
-- `catalog` and `oid` are the part's own address in pg_depend.
parts (item_catalog, item, stage, name, made, dropped, catalog, oid, rule) AS (
  SELECT catalog, oid, 'main', '', ARRAY[made], 'DROP ' || noun || ' ' || sql_name, catalog, oid, NULL::json FROM items
  UNION ALL
  SELECT catalog, oid, 'extra', 'its owner',
    ARRAY[format('ALTER %s %s OWNER TO %s', noun, sql_name, owner::regrole)], NULL, 0, 0, NULL
  FROM items WHERE owner IS NOT NULL
  UNION ALL
  SELECT i.catalog, i.oid, 'extra', 'the comment on ' || what.name,
    ARRAY[format('COMMENT ON %s IS %L', what.name, d.description)], format('COMMENT ON %s IS NULL', what.name), 0, 0, NULL
  FROM items i JOIN (SELECT classoid, objoid, objsubid, description FROM pg_description
      WHERE objoid >= 16384 OR classoid = 'pg_namespace'::regclass
      UNION ALL SELECT classoid, objoid, 0, description FROM pg_shdescription) d
    ON d.classoid = i.catalog AND d.objoid = i.oid
  LEFT JOIN pg_attribute a ON d.objsubid > 0 AND a.attrelid = i.oid AND a.attnum = d.objsubid,
  LATERAL (SELECT coalesce('COLUMN ' || i.sql_name || '.' || quote_ident(a.attname), i.noun || ' ' || i.sql_name)) what (name)
  WHERE i.noun <> 'EXTENSION'
  UNION ALL
  SELECT item_catalog, item, 'extra', format('the grant%s on %s to %s', columns, sql_name, who),
    array_agg(format('GRANT %s%s ON %s %s TO %s%s', privilege_type, columns, noun, sql_name, who,
      CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) ORDER BY privilege_type, is_grantable),
    format('REVOKE ALL%s ON %s %s FROM %s', columns, noun, sql_name, who), 0, 0, NULL
  FROM guarded, aclexplode(acl), LATERAL (SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END) g (who)
  WHERE grantee IS DISTINCT FROM owner AND NOT (grantee = 0 AND noun IN ('ROUTINE', 'TYPE'))
  GROUP BY item_catalog, item, noun, sql_name, columns, who
  UNION ALL
  SELECT item_catalog, item, 'extra', 'its use by everyone', ARRAY[format('REVOKE ALL ON %s %s FROM PUBLIC', noun, sql_name)],
    format('GRANT ALL ON %s %s TO PUBLIC', noun, sql_name), 0, 0, NULL
  FROM guarded WHERE noun IN ('ROUTINE', 'TYPE') AND NOT EXISTS (SELECT FROM aclexplode(acl) WHERE grantee = 0)
  UNION ALL
  SELECT i.catalog, i.oid, 'extra', 'the setting ' || key,
    ARRAY[format('ALTER DATABASE %s SET %s TO %s', i.sql_name, key,
      CASE key WHEN 'search_path' THEN value ELSE quote_literal(value) END)],
    format('ALTER DATABASE %s RESET %s', i.sql_name, key), 0, 0, NULL
  FROM items i JOIN pg_db_role_setting s ON i.kind = 'database' AND s.setdatabase = i.oid AND s.setrole = 0,
    unnest(s.setconfig) setting, split_part(setting, '=', 1) key, substr(setting, length(key) + 2) value
  UNION ALL
  SELECT 'pg_class'::regclass, table_oid, stage, 'sequence ' || oid::regclass, ARRAY[statement], NULL,
    CASE stage WHEN 'prelude' THEN 'pg_class'::regclass::oid ELSE 0 END, oid, NULL
  FROM sequences, LATERAL (VALUES ('prelude', made),
    ('index', format('ALTER SEQUENCE %s OWNED BY %s.%I', oid::regclass, table_oid::regclass, attname))) s (stage, statement)
  WHERE table_oid IS NOT NULL
  UNION ALL
  SELECT 'pg_class'::regclass, r.oid, CASE c.contype WHEN 'f' THEN 'foreign_key' ELSE 'index' END, 'constraint ' || c.conname,
    ARRAY[format('ALTER TABLE %s ADD CONSTRAINT %I %s', r.sql_name, c.conname, pg_get_constraintdef(c.oid)),
      format('COMMENT ON CONSTRAINT %I ON %s IS ', c.conname, r.sql_name) || quote_literal(obj_description(c.oid, 'pg_constraint'))],
    format('ALTER TABLE %s DROP CONSTRAINT %I', r.sql_name, c.conname), c.tableoid, c.oid,
    CASE WHEN c.contype IN ('p', 'u') THEN json_build_object('unique', own.names)
      WHEN c.contype = 'f' THEN (SELECT json_build_object('reference', json_build_object(
        'columns', own.names, 'parent_columns', (SELECT json_agg(attname ORDER BY nth)
          FROM unnest(c.confkey) WITH ORDINALITY k (number, nth) JOIN pg_attribute ON attrelid = p.oid AND attnum = number),
        'parent', json_build_object('kind', 'table', 'schema', nspname, 'name', p.relname),
        'acts_on_delete', c.confdeltype <> 'a', 'is_checked', c.convalidated AND p.relkind = 'r'))
        FROM pg_class p JOIN pg_namespace n ON n.oid = p.relnamespace WHERE p.oid = c.confrelid) END
  FROM relations r JOIN pg_constraint c ON c.conrelid = r.oid,
  LATERAL (SELECT json_agg(attname ORDER BY nth) FROM unnest(c.conkey) WITH ORDINALITY k (number, nth)
    JOIN pg_attribute ON attrelid = r.oid AND attnum = number) own (names)
  WHERE c.contype IN ('p', 'u', 'x', 'c', 'f') AND c.conislocal AND c.conparentid = 0
  UNION ALL
  SELECT 'pg_class'::regclass, r.oid, 'index', 'index ' || c.relname,
    ARRAY[replace(pg_get_indexdef(c.oid), ' ON ONLY ' || r.sql_name, ' ON ' || r.sql_name),
      format('COMMENT ON INDEX %s IS ', c.oid::regclass) || quote_literal(obj_description(c.oid, 'pg_class'))],
    'DROP INDEX ' || c.oid::regclass, c.tableoid, c.oid,
    CASE WHEN x.indisunique AND x.indpred IS NULL AND x.indexprs IS NULL THEN json_build_object('unique',
      (SELECT json_agg(attname ORDER BY attnum) FROM pg_attribute
       WHERE attrelid = r.oid AND attnum = ANY ((x.indkey::int2[])[0:x.indnkeyatts - 1]))) END
  FROM relations r JOIN pg_index x ON x.indrelid = r.oid JOIN pg_class c ON c.oid = x.indexrelid
  WHERE (x.indisvalid OR c.relkind = 'I') AND NOT c.relispartition AND (c.tableoid, c.oid) NOT IN (SELECT * FROM implied)
  UNION ALL
  SELECT 'pg_class'::regclass, r.oid, 'trigger', 'trigger ' || t.tgname,
    ARRAY[pg_get_triggerdef(t.oid), format('ALTER TABLE %s ', r.sql_name)
      || CASE t.tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END
      || format(' TRIGGER %I', t.tgname),
      format('COMMENT ON TRIGGER %I ON %s IS ', t.tgname, r.sql_name) || quote_literal(obj_description(t.oid, 'pg_trigger'))],
    format('DROP TRIGGER %I ON %s', t.tgname, r.sql_name), t.tableoid, t.oid, NULL
  FROM relations r JOIN pg_trigger t ON t.tgrelid = r.oid
  WHERE NOT t.tgisinternal AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = t.tableoid AND objid = t.oid AND deptype = 'P')
  UNION ALL
  SELECT 'pg_class'::regclass, r.oid, 'trigger', 'rule ' || w.rulename,
    ARRAY[rtrim(pg_get_ruledef(w.oid), ';'),
      CASE w.ev_enabled WHEN 'D' THEN format('ALTER TABLE %s DISABLE RULE %I', r.sql_name, w.rulename) END],
    format('DROP RULE %I ON %s', w.rulename, r.sql_name), w.tableoid, w.oid, NULL
  FROM relations r JOIN pg_rewrite w ON w.ev_class = r.oid WHERE w.rulename <> '_RETURN'
  UNION ALL
  SELECT 'pg_class'::regclass, r.oid, 'setting', 'policy ' || p.polname,
    ARRAY[format('CREATE POLICY %I ON %s AS %s FOR %s TO %s%s%s', p.polname, r.sql_name,
      CASE WHEN p.polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
      CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
      (SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ') FROM unnest(p.polroles) role),
      ' USING (' || pg_get_expr(p.polqual, r.oid) || ')', ' WITH CHECK (' || pg_get_expr(p.polwithcheck, r.oid) || ')')],
    format('DROP POLICY %I ON %s', p.polname, r.sql_name), p.tableoid, p.oid, NULL
  FROM relations r JOIN pg_policy p ON p.polrelid = r.oid
  UNION ALL
  SELECT 'pg_class'::regclass, r.oid, 'setting', s.name, ARRAY[format('ALTER TABLE %s %s', r.sql_name, s.made)],
    format('ALTER TABLE %s %s', r.sql_name, s.dropped), 0, 0, NULL
  FROM relations r JOIN pg_class c ON c.oid = r.oid, LATERAL (VALUES
    (c.relrowsecurity, 'row security', 'ENABLE ROW LEVEL SECURITY', 'DISABLE ROW LEVEL SECURITY'),
    (c.relforcerowsecurity, 'forced row security', 'FORCE ROW LEVEL SECURITY', 'NO FORCE ROW LEVEL SECURITY'),
    (c.relreplident = 'f', 'replica identity', 'REPLICA IDENTITY FULL', 'REPLICA IDENTITY DEFAULT')
  ) s (is_set, name, made, dropped) WHERE s.is_set
  UNION ALL
  SELECT 'pg_class'::regclass, r.oid, 'setting', 'statistics ' || s.stxname, ARRAY[pg_get_statisticsobjdef(s.oid)],
    format('DROP STATISTICS %s.%I', s.stxnamespace::regnamespace, s.stxname), 0, 0, NULL
  FROM relations r JOIN pg_statistic_ext s ON s.stxrelid = r.oid
  UNION ALL
  SELECT 'pg_class'::regclass, r.oid, 'extra', 'publication ' || p.pubname,
    ARRAY[format('ALTER PUBLICATION %I ADD TABLE %s', p.pubname, r.sql_name)],
    format('ALTER PUBLICATION %I DROP TABLE %s', p.pubname, r.sql_name), 0, 0, NULL
  FROM relations r JOIN pg_publication_rel m ON m.prrelid = r.oid JOIN pg_publication p ON p.oid = m.prpubid
  UNION ALL
  SELECT 'pg_class'::regclass, r.oid, 'extra', 'the tuning of ' || a.attname,
    ARRAY[CASE WHEN a.attstattarget >= 0 THEN start || 'STATISTICS ' || a.attstattarget END,
      CASE WHEN a.attstorage <> t.typstorage THEN start || 'STORAGE '
        || CASE a.attstorage WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END END],
    start || 'STATISTICS -1', 0, 0, NULL
  FROM relations r JOIN pg_attribute a ON a.attrelid = r.oid JOIN pg_type t ON t.oid = a.atttypid,
    format('ALTER TABLE ONLY %s ALTER COLUMN %I SET ', r.sql_name, a.attname) start
  WHERE a.attnum > 0 AND NOT a.attisdropped AND (a.attstattarget >= 0 OR a.attstorage <> t.typstorage)
)
SELECT json_build_object(
  'id', json_build_object('kind', i.kind, 'schema', i.space, 'name', i.name),
  'address', ARRAY[p.catalog::int8, p.oid::int8], 'stage', p.stage, 'name', p.name,
  'create', array_remove(p.made, NULL), 'drop', p.dropped, 'constraint', p.rule)
FROM parts p JOIN items i ON i.catalog = p.item_catalog AND i.oid = p.item
ORDER BY p.name COLLATE "C"
