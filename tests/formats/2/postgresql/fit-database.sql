-- The part of fit.sql that runs in each database.
CREATE TEMPORARY TABLE known AS SELECT * FROM jsonb_each_text(:'known');
CREATE FUNCTION pg_temp.fitted(recorded text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE number record;
BEGIN
  FOR number IN TABLE known LOOP
    recorded := replace(recorded, '<<' || number.key || '>>', number.value);
  END LOOP;
  RETURN recorded;
END $$;

UPDATE asn.ibmsnap_pass SET incarnation = pg_temp.fitted(incarnation);
UPDATE asn.ibmsnap_progress SET incarnation = pg_temp.fitted(incarnation);
UPDATE asn.ibmsnap_reg_ext SET lineage = pg_temp.fitted(lineage);
UPDATE asn.ibmsnap_subs_membr SET lineage = pg_temp.fitted(lineage);
SELECT pg_temp.fitted(pg_get_functiondef(oid)) FROM pg_proc WHERE proname LIKE '%$capture' \gexec

SELECT current_database(), c.relname, part.*
FROM asn.ibmsnap_reg_ext JOIN pg_class AS c ON c.oid = source_table::regclass, LATERAL (VALUES
  (0, c.oid || 'p' || (SELECT string_agg(concat_ws(' ', attnum, attname, atttypid, atttypmod, attcollation), ',' ORDER BY attnum)
                       FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0)),
  (1, (SELECT string_agg(concat_ws(' ', g.oid, g.xmin, g.tgenabled, f.xmin), ',' ORDER BY g.oid)
       FROM pg_trigger AS g JOIN pg_proc AS f ON f.oid = g.tgfoid WHERE g.tgrelid = c.oid)
      || ' ' || ('asn.ibmsnap_cd_' || c.relname)::regclass::oid),
  (3, (SELECT string_agg(xmin::text, ' ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0)),
  (4, c.relfilenode::text),
  (5, concat((SELECT indkey::text FROM pg_index WHERE indrelid = c.oid), ' ',
             (SELECT string_agg(oid::text, ' ' ORDER BY oid) FROM pg_constraint WHERE conrelid = c.oid)))) AS part;
