-- For psql: makes the two loaded dumps look as if they had been made in this cluster. Prints, for each database and
-- registered table, the parts of its shape that hold the cluster's numbers, as format 1 defines them.

-- New transactions and changes must get higher numbers than the recorded ones.
\connect origin postgres
DO $$ BEGIN
  WHILE pg_current_xact_id() < '1000' LOOP COMMIT; END LOOP;
  WHILE pg_current_wal_insert_lsn() < '0/2000000' LOOP
    PERFORM pg_logical_emit_message(false, 'filler', ''), pg_switch_wal();
  END LOOP;
END $$;

\set numbers 'SELECT jsonb_object_agg(current_database() || '' '' || oid::regclass, oid) FROM pg_class WHERE oid >= 16384'
SELECT (:numbers) || jsonb_build_object('system', system_identifier::text) AS known FROM pg_control_system() \gset
\connect mirror postgres
SELECT (:numbers) || :'known' AS known \gset

\connect origin app
\ir fit-database.sql
\connect mirror app
\ir fit-database.sql
