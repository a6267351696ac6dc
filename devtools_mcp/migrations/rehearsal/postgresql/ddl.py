"""Queries that write a schema's statements from the catalogs, for where pg_dump cannot.

They are in a rough order only: what fails for want of something else is tried again.
"""

_OURS = "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"


def _own(catalog: str, alias: str, namespace: str) -> str:
    """The rows of a catalog that are the project's own, not an extension's or another object's."""
    return (
        f"(SELECT x.* FROM {catalog} x JOIN pg_namespace n ON n.oid = x.{namespace} WHERE {_OURS}"
        f" AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = '{catalog}'::regclass"
        f" AND d.objid = x.oid AND d.objsubid = 0 AND d.deptype IN ('e', 'i'))) {alias}"
    )


_TYPES = _own("pg_type", "t", "typnamespace")
_CLASSES = _own("pg_class", "c", "relnamespace")
_FUNCTIONS = _own("pg_proc", "p", "pronamespace")
_SEQUENCE = (
    "format('INCREMENT %s MINVALUE %s MAXVALUE %s START %s %s', s.seqincrement, s.seqmin, s.seqmax,"
    " s.seqstart, CASE WHEN s.seqcycle THEN 'CYCLE' END)"
)
_OWNED = (
    "pg_depend d JOIN pg_sequence s ON s.seqrelid = d.objid"
    " WHERE d.classid = 'pg_class'::regclass AND d.refobjid = a.attrelid AND d.refobjsubid = a.attnum"
)
# Since PostgreSQL 18, NOT NULL is a constraint with a name. One that is NOT VALID comes after the rows.
_NOT_NULL = """CASE WHEN a.attnotnull THEN coalesce((
    SELECT CASE WHEN NOT k.convalidated THEN ''
        ELSE format('CONSTRAINT %I NOT NULL %s', k.conname, CASE WHEN k.connoinherit THEN 'NO INHERIT' END)
        END
    FROM pg_constraint k WHERE k.conrelid = a.attrelid AND k.contype = 'n' AND k.conkey = ARRAY[a.attnum]
), 'NOT NULL') END"""
_COLUMNS = f"""coalesce((
    SELECT string_agg(concat_ws(' ', quote_ident(a.attname), format_type(a.atttypid, a.atttypmod),
        (SELECT format('COLLATE %s.%I', o.collnamespace::regnamespace, o.collname) FROM pg_collation o
         WHERE o.oid = a.attcollation AND o.collname <> 'default'),
        {_NOT_NULL},
        (SELECT format(CASE a.attgenerated WHEN '' THEN 'DEFAULT %s'
                            WHEN 'v' THEN 'GENERATED ALWAYS AS (%s) VIRTUAL'
                            ELSE 'GENERATED ALWAYS AS (%s) STORED' END,
                       pg_get_expr(adbin, adrelid))
         FROM pg_attrdef WHERE (adrelid, adnum) = (a.attrelid, a.attnum)),
        (SELECT format('GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)',
                       CASE a.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END,
                       s.seqrelid::regclass, {_SEQUENCE})
         FROM {_OWNED} AND d.deptype = 'i')
    ), ', ' ORDER BY a.attnum)
    FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    AND a.attislocal), '')"""
_PARENTS = """(SELECT string_agg(inhparent::regclass::text, ', ' ORDER BY inhseqno)
    FROM pg_inherits WHERE inhrelid = c.oid)"""

BEFORE_ROWS = (
    f"SELECT format('CREATE SCHEMA IF NOT EXISTS %I', nspname) FROM pg_namespace n WHERE {_OURS}",
    """SELECT format('CREATE EXTENSION IF NOT EXISTS %I SCHEMA %s', extname, extnamespace::regnamespace)
       FROM pg_extension ORDER BY oid""",
    # The column that holds an ICU locale has changed its name twice.
    f"""SELECT format('CREATE COLLATION %s.%I (provider = %s, locale = %L, deterministic = %s)',
            o.collnamespace::regnamespace, o.collname,
            CASE o.collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
            coalesce(to_jsonb(o) ->> 'colllocale', to_jsonb(o) ->> 'colliculocale', o.collcollate),
            o.collisdeterministic::text)
        FROM {_own("pg_collation", "o", "collnamespace")}""",
    f"""SELECT format('CREATE TYPE %s AS ENUM (%s)', t.oid::regtype, (
            SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
            FROM pg_enum WHERE enumtypid = t.oid))
        FROM {_TYPES} WHERE t.typtype = 'e'""",
    f"""SELECT concat_ws(' ', 'CREATE DOMAIN', t.oid::regtype, format_type(t.typbasetype, t.typtypmod),
            'DEFAULT ' || pg_get_expr(t.typdefaultbin, 0), CASE WHEN t.typnotnull THEN 'NOT NULL' END,
            (SELECT string_agg(format('CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)), ' ')
             FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' AND convalidated))
        FROM {_TYPES} WHERE t.typtype = 'd' ORDER BY t.oid""",
    f"""SELECT format('CREATE TYPE %s AS RANGE (subtype = %s)', t.oid::regtype, r.rngsubtype::regtype)
        FROM {_TYPES} JOIN pg_range r ON r.rngtypid = t.oid""",
    f"""SELECT format('CREATE TYPE %s AS (%s)', t.oid::regtype, {_COLUMNS})
        FROM {_TYPES} JOIN pg_class c ON c.oid = t.typrelid WHERE c.relkind = 'c' ORDER BY t.oid""",
    f"""SELECT format('CREATE SEQUENCE %s AS %s %s', c.oid::regclass, s.seqtypid::regtype, {_SEQUENCE})
        FROM {_CLASSES} JOIN pg_sequence s ON s.seqrelid = c.oid""",
    f"SELECT pg_get_functiondef(p.oid) FROM {_FUNCTIONS} WHERE p.prokind IN ('f', 'p') ORDER BY p.oid",
    f"""SELECT concat_ws(' ', 'CREATE', CASE c.relpersistence WHEN 'u' THEN 'UNLOGGED' END, 'TABLE',
            c.oid::regclass,
            CASE WHEN c.relispartition
                THEN format('PARTITION OF %s %s', {_PARENTS}, pg_get_expr(c.relpartbound, c.oid))
                ELSE concat('(', {_COLUMNS}, ')', ' INHERITS (' || {_PARENTS} || ')') END,
            'PARTITION BY ' || pg_get_partkeydef(c.oid))
        FROM {_CLASSES} WHERE c.relkind IN ('r', 'p') ORDER BY c.oid""",
    f"""SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', d.objid::regclass, c.oid::regclass, a.attname)
        FROM {_CLASSES} JOIN pg_attribute a ON a.attrelid = c.oid, {_OWNED} AND d.deptype = 'a'""",
)

AFTER_ROWS = (
    f"""SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', c.oid::regclass, k.conname,
                      pg_get_constraintdef(k.oid))
        FROM {_CLASSES} JOIN pg_constraint k ON k.conrelid = c.oid
        WHERE (k.contype IN ('p', 'u', 'x', 'c', 'f') OR (k.contype = 'n' AND NOT k.convalidated))
        AND k.conislocal AND k.conparentid = 0 ORDER BY k.contype = 'f', k.oid""",
    f"""SELECT format('ALTER DOMAIN %s ADD CONSTRAINT %I %s', t.oid::regtype, k.conname,
                      pg_get_constraintdef(k.oid))
        FROM {_TYPES} JOIN pg_constraint k ON k.contypid = t.oid WHERE NOT k.convalidated""",
    f"""SELECT format('ALTER TABLE %s ALTER %I SET NOT NULL', c.oid::regclass, a.attname)
        FROM {_CLASSES} JOIN pg_attribute a ON a.attrelid = c.oid
        WHERE c.relkind IN ('r', 'p') AND NOT a.attislocal AND {_NOT_NULL} <> ''""",
    f"""SELECT format(CASE c.relkind WHEN 'v' THEN 'CREATE VIEW %s AS %s'
                      ELSE 'CREATE MATERIALIZED VIEW %s AS %s WITH NO DATA' END,
                      c.oid::regclass, rtrim(pg_get_viewdef(c.oid), ';'))
        FROM {_CLASSES} WHERE c.relkind IN ('v', 'm') ORDER BY c.oid""",
    f"""SELECT format('ALTER VIEW %s SET (%s)', c.oid::regclass, array_to_string(c.reloptions, ', '))
        FROM {_CLASSES} WHERE c.relkind = 'v' AND c.reloptions IS NOT NULL""",
    "SELECT pg_get_statisticsobjdef(oid) FROM pg_statistic_ext",
    f"""SELECT replace(pg_get_indexdef(i.indexrelid), ' ON ONLY ', ' ON ')
        FROM {_CLASSES} JOIN pg_index i ON i.indrelid = c.oid
        WHERE i.indisvalid AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = i.indexrelid)
        AND NOT EXISTS
            (SELECT FROM pg_constraint k WHERE k.conindid = i.indexrelid AND k.contype IN ('p', 'u', 'x'))""",
    f"""SELECT pg_get_triggerdef(g.oid) FROM {_CLASSES} JOIN pg_trigger g ON g.tgrelid = c.oid
        WHERE NOT g.tgisinternal AND NOT EXISTS (SELECT FROM pg_depend d
            WHERE d.classid = 'pg_trigger'::regclass AND d.objid = g.oid AND d.deptype = 'P')""",
    f"""SELECT format('ALTER TABLE %s %s TRIGGER %I', c.oid::regclass,
            CASE g.tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END,
            g.tgname)
        FROM {_CLASSES} JOIN pg_trigger g ON g.tgrelid = c.oid
        WHERE NOT g.tgisinternal AND g.tgenabled <> 'O'""",
    f"""SELECT pg_get_ruledef(r.oid) FROM {_CLASSES} JOIN pg_rewrite r ON r.ev_class = c.oid
        WHERE r.rulename <> '_RETURN'""",
    f"""SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', c.oid::regclass)
        FROM {_CLASSES} WHERE c.relrowsecurity""",
    """SELECT concat_ws(' ', format('CREATE POLICY %I ON %I.%I AS %s FOR %s', policyname,
           schemaname, tablename, permissive, cmd),
           'TO ' || (SELECT string_agg(quote_ident(r), ', ') FROM unnest(roles) r),
           'USING (' || qual || ')', 'WITH CHECK (' || with_check || ')')
       FROM pg_policies""",
    "SELECT format('CREATE PUBLICATION %I', pubname) FROM pg_publication",
)
