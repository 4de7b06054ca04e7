SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA asn;
CREATE FUNCTION asn."ibmsnap_cd_item$capture"() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
  IF TG_OP = 'TRUNCATE' OR NOT "asn"."ibmsnap_cd_item$fits"('<<origin item>>'::regclass, '<<origin asn.ibmsnap_cd_item>>'::regclass) THEN
    IF to_regclass('"asn"."ibmsnap_cd_item"') IS NULL THEN
      NULL;
    ELSIF TG_OP = 'TRUNCATE' THEN
      INSERT INTO "asn"."ibmsnap_cd_item" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), CASE WHEN TG_OP = 'TRUNCATE' AND TG_RELID = <<origin item>> THEN 'T' ELSE 'G' END, nullif(current_setting('dpr.origin', true), ''));
    ELSIF TG_LEVEL = 'STATEMENT' THEN
      INSERT INTO "asn"."ibmsnap_cd_item" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_item$raw"('I', "asn"."ibmsnap_cd_item$layout"('<<origin item>>'::regclass), TG_RELID, r.dpr_row, NULL) FROM (SELECT dpr_inserted.*::record AS dpr_row FROM dpr_inserted) AS r;
    ELSIF TG_OP = 'INSERT' THEN
      INSERT INTO "asn"."ibmsnap_cd_item" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_item$raw"('I', "asn"."ibmsnap_cd_item$layout"('<<origin item>>'::regclass), TG_RELID, NEW, NULL);
    ELSIF TG_OP = 'DELETE' THEN
      INSERT INTO "asn"."ibmsnap_cd_item" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_item$raw"('D', "asn"."ibmsnap_cd_item$layout"('<<origin item>>'::regclass), TG_RELID, OLD, NULL);
    ELSE
      INSERT INTO "asn"."ibmsnap_cd_item" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_item$raw"('U', "asn"."ibmsnap_cd_item$layout"('<<origin item>>'::regclass), TG_RELID, NEW, OLD);
    END IF;
  ELSIF TG_LEVEL = 'STATEMENT' THEN
    INSERT INTO "asn"."ibmsnap_cd_item" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, "id", "label", "qty") SELECT pg_current_wal_insert_lsn() - '0/0', (SELECT pg_current_xact_id()::text::bigint), clock_timestamp(), 'I', (SELECT nullif(current_setting('dpr.origin', true), '')), dpr_inserted."id", dpr_inserted."label", dpr_inserted."qty" FROM dpr_inserted;
  ELSIF TG_OP = 'DELETE' THEN
    INSERT INTO "asn"."ibmsnap_cd_item" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, "id", "label", "qty") VALUES (pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'D', nullif(current_setting('dpr.origin', true), ''), OLD."id", OLD."label", OLD."qty");
  ELSE
    INSERT INTO "asn"."ibmsnap_cd_item" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, "id", "label", "qty", "xid", "xlabel", "xqty") VALUES (pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), left(TG_OP, 1), nullif(current_setting('dpr.origin', true), ''), NEW."id", NEW."label", NEW."qty", OLD."id", OLD."label", OLD."qty");
  END IF;
  RETURN NULL;
END
$_$;
CREATE FUNCTION asn."ibmsnap_cd_item$fits"(regclass, regclass) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET exit_on_error TO 'off'
    AS $_$
DECLARE
  types text;
BEGIN
  EXECUTE 'SELECT ARRAY[pg_typeof(r."id"), pg_typeof(r."label"), pg_typeof(r."qty")]::oid[]::text FROM (SELECT (NULL::' || $1::text || ').*) AS r WHERE NULL::' || $2::text || ' IS NULL' INTO types;
  RETURN types = '{23,1043,23}' AND "asn"."ibmsnap_cd_item$layout"($1) IS NOT DISTINCT FROM ARRAY['1,2,3', '($1)."id",($1)."label",($1)."qty"'];
EXCEPTION WHEN syntax_error_or_access_rule_violation THEN
  RETURN false;
END
$_$;
CREATE FUNCTION asn."ibmsnap_cd_item$layout"(regclass) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET exit_on_error TO 'off'
    AS $_$
DECLARE
  names text[];
  each text;
  number smallint := 0;
  numbers smallint[] := '{}';
  fields text[] := '{}';
BEGIN
  EXECUTE 'SELECT ARRAY(SELECT json_object_keys(row_to_json(r.*))) FROM (SELECT (NULL::' || $1::text || ').*) AS r' INTO names;
  FOREACH each IN ARRAY names LOOP
    LOOP
      number := number + 1;
      IF number > 1600 THEN
        RETURN NULL;
      END IF;
      EXIT WHEN (pg_identify_object_as_address('pg_class'::regclass, $1, number)).object_names[3] = each;
    END LOOP;
    numbers := numbers || number;
    fields := fields || concat('($1)."', replace(each, '"', '""'), '"');
  END LOOP;
  RETURN ARRAY[array_to_string(numbers, ','), array_to_string(fields, ',')];
EXCEPTION WHEN OTHERS THEN
  RETURN NULL;
END
$_$;
CREATE FUNCTION asn."ibmsnap_cd_item$raw"(text, text[], oid, anyelement, anyelement) RETURNS text[]
    LANGUAGE plpgsql
    SET "DateStyle" TO 'ISO, YMD'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '3'
    SET lc_monetary TO 'C'
    SET exit_on_error TO 'off'
    AS $_$
BEGIN
  RETURN CASE WHEN $2 IS NOT NULL THEN ARRAY[$1, $2[1], $3::text, textin(record_out($4)), textin(record_out($5))] END;
EXCEPTION WHEN OTHERS THEN
  RETURN NULL;
END
$_$;
CREATE FUNCTION asn."ibmsnap_cd_reading$capture"() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
  IF TG_OP = 'TRUNCATE' OR NOT "asn"."ibmsnap_cd_reading$fits"('<<origin reading>>'::regclass, '<<origin asn.ibmsnap_cd_reading>>'::regclass) THEN
    IF to_regclass('"asn"."ibmsnap_cd_reading"') IS NULL THEN
      NULL;
    ELSIF TG_OP = 'TRUNCATE' THEN
      INSERT INTO "asn"."ibmsnap_cd_reading" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), CASE WHEN TG_OP = 'TRUNCATE' AND TG_RELID = <<origin reading>> THEN 'T' ELSE 'G' END, nullif(current_setting('dpr.origin', true), ''));
    ELSIF TG_LEVEL = 'STATEMENT' THEN
      INSERT INTO "asn"."ibmsnap_cd_reading" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_reading$raw"('I', "asn"."ibmsnap_cd_reading$layout"('<<origin reading>>'::regclass), TG_RELID, r.dpr_row, NULL) FROM (SELECT dpr_inserted.*::record AS dpr_row FROM dpr_inserted) AS r;
    ELSIF TG_OP = 'INSERT' THEN
      INSERT INTO "asn"."ibmsnap_cd_reading" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_reading$raw"('I', "asn"."ibmsnap_cd_reading$layout"('<<origin reading>>'::regclass), TG_RELID, NEW, NULL);
    ELSIF TG_OP = 'DELETE' THEN
      INSERT INTO "asn"."ibmsnap_cd_reading" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_reading$raw"('D', "asn"."ibmsnap_cd_reading$layout"('<<origin reading>>'::regclass), TG_RELID, OLD, NULL);
    ELSE
      INSERT INTO "asn"."ibmsnap_cd_reading" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_reading$raw"('U', "asn"."ibmsnap_cd_reading$layout"('<<origin reading>>'::regclass), TG_RELID, NEW, OLD);
    END IF;
  ELSIF TG_LEVEL = 'STATEMENT' THEN
    INSERT INTO "asn"."ibmsnap_cd_reading" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, "sensor", "degrees") SELECT pg_current_wal_insert_lsn() - '0/0', (SELECT pg_current_xact_id()::text::bigint), clock_timestamp(), 'I', (SELECT nullif(current_setting('dpr.origin', true), '')), dpr_inserted."sensor", dpr_inserted."degrees" FROM dpr_inserted;
  ELSIF TG_OP = 'DELETE' THEN
    INSERT INTO "asn"."ibmsnap_cd_reading" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, "sensor", "degrees") VALUES (pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'D', nullif(current_setting('dpr.origin', true), ''), OLD."sensor", OLD."degrees");
  ELSE
    INSERT INTO "asn"."ibmsnap_cd_reading" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, "sensor", "degrees", "xsensor", "xdegrees") VALUES (pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), left(TG_OP, 1), nullif(current_setting('dpr.origin', true), ''), NEW."sensor", NEW."degrees", OLD."sensor", OLD."degrees");
  END IF;
  RETURN NULL;
END
$_$;
CREATE FUNCTION asn."ibmsnap_cd_reading$fits"(regclass, regclass) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET exit_on_error TO 'off'
    AS $_$
DECLARE
  types text;
BEGIN
  EXECUTE 'SELECT ARRAY[pg_typeof(r."sensor"), pg_typeof(r."degrees")]::oid[]::text FROM (SELECT (NULL::' || $1::text || ').*) AS r WHERE NULL::' || $2::text || ' IS NULL' INTO types;
  RETURN types = '{1043,23}' AND "asn"."ibmsnap_cd_reading$layout"($1) IS NOT DISTINCT FROM ARRAY['1,2', '($1)."sensor",($1)."degrees"'];
EXCEPTION WHEN syntax_error_or_access_rule_violation THEN
  RETURN false;
END
$_$;
CREATE FUNCTION asn."ibmsnap_cd_reading$layout"(regclass) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET exit_on_error TO 'off'
    AS $_$
DECLARE
  names text[];
  each text;
  number smallint := 0;
  numbers smallint[] := '{}';
  fields text[] := '{}';
BEGIN
  EXECUTE 'SELECT ARRAY(SELECT json_object_keys(row_to_json(r.*))) FROM (SELECT (NULL::' || $1::text || ').*) AS r' INTO names;
  FOREACH each IN ARRAY names LOOP
    LOOP
      number := number + 1;
      IF number > 1600 THEN
        RETURN NULL;
      END IF;
      EXIT WHEN (pg_identify_object_as_address('pg_class'::regclass, $1, number)).object_names[3] = each;
    END LOOP;
    numbers := numbers || number;
    fields := fields || concat('($1)."', replace(each, '"', '""'), '"');
  END LOOP;
  RETURN ARRAY[array_to_string(numbers, ','), array_to_string(fields, ',')];
EXCEPTION WHEN OTHERS THEN
  RETURN NULL;
END
$_$;
CREATE FUNCTION asn."ibmsnap_cd_reading$raw"(text, text[], oid, anyelement, anyelement) RETURNS text[]
    LANGUAGE plpgsql
    SET "DateStyle" TO 'ISO, YMD'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '3'
    SET lc_monetary TO 'C'
    SET exit_on_error TO 'off'
    AS $_$
BEGIN
  RETURN CASE WHEN $2 IS NOT NULL THEN ARRAY[$1, $2[1], $3::text, textin(record_out($4)), textin(record_out($5))] END;
EXCEPTION WHEN OTHERS THEN
  RETURN NULL;
END
$_$;
CREATE FUNCTION asn."ibmsnap_cd_stock$capture"() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
  IF TG_OP = 'TRUNCATE' OR NOT "asn"."ibmsnap_cd_stock$fits"('<<origin stock>>'::regclass, '<<origin asn.ibmsnap_cd_stock>>'::regclass) THEN
    IF to_regclass('"asn"."ibmsnap_cd_stock"') IS NULL THEN
      NULL;
    ELSIF TG_OP = 'TRUNCATE' THEN
      INSERT INTO "asn"."ibmsnap_cd_stock" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), CASE WHEN TG_OP = 'TRUNCATE' AND TG_RELID = <<origin stock>> THEN 'T' ELSE 'G' END, nullif(current_setting('dpr.origin', true), ''));
    ELSIF TG_LEVEL = 'STATEMENT' THEN
      INSERT INTO "asn"."ibmsnap_cd_stock" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_stock$raw"('I', "asn"."ibmsnap_cd_stock$layout"('<<origin stock>>'::regclass), TG_RELID, r.dpr_row, NULL) FROM (SELECT dpr_inserted.*::record AS dpr_row FROM dpr_inserted) AS r;
    ELSIF TG_OP = 'INSERT' THEN
      INSERT INTO "asn"."ibmsnap_cd_stock" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_stock$raw"('I', "asn"."ibmsnap_cd_stock$layout"('<<origin stock>>'::regclass), TG_RELID, NEW, NULL);
    ELSIF TG_OP = 'DELETE' THEN
      INSERT INTO "asn"."ibmsnap_cd_stock" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_stock$raw"('D', "asn"."ibmsnap_cd_stock$layout"('<<origin stock>>'::regclass), TG_RELID, OLD, NULL);
    ELSE
      INSERT INTO "asn"."ibmsnap_cd_stock" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_stock$raw"('U', "asn"."ibmsnap_cd_stock$layout"('<<origin stock>>'::regclass), TG_RELID, NEW, OLD);
    END IF;
  ELSIF TG_LEVEL = 'STATEMENT' THEN
    INSERT INTO "asn"."ibmsnap_cd_stock" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, "id", "qty") SELECT pg_current_wal_insert_lsn() - '0/0', (SELECT pg_current_xact_id()::text::bigint), clock_timestamp(), 'I', (SELECT nullif(current_setting('dpr.origin', true), '')), dpr_inserted."id", dpr_inserted."qty" FROM dpr_inserted;
  ELSIF TG_OP = 'DELETE' THEN
    INSERT INTO "asn"."ibmsnap_cd_stock" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, "id", "qty") VALUES (pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'D', nullif(current_setting('dpr.origin', true), ''), OLD."id", OLD."qty");
  ELSE
    INSERT INTO "asn"."ibmsnap_cd_stock" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, "id", "qty", "xid", "xqty") VALUES (pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), left(TG_OP, 1), nullif(current_setting('dpr.origin', true), ''), NEW."id", NEW."qty", OLD."id", OLD."qty");
  END IF;
  RETURN NULL;
END
$_$;
CREATE FUNCTION asn."ibmsnap_cd_stock$fits"(regclass, regclass) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET exit_on_error TO 'off'
    AS $_$
DECLARE
  types text;
BEGIN
  EXECUTE 'SELECT ARRAY[pg_typeof(r."id"), pg_typeof(r."qty")]::oid[]::text FROM (SELECT (NULL::' || $1::text || ').*) AS r WHERE NULL::' || $2::text || ' IS NULL' INTO types;
  RETURN types = '{23,23}' AND "asn"."ibmsnap_cd_stock$layout"($1) IS NOT DISTINCT FROM ARRAY['1,2', '($1)."id",($1)."qty"'];
EXCEPTION WHEN syntax_error_or_access_rule_violation THEN
  RETURN false;
END
$_$;
CREATE FUNCTION asn."ibmsnap_cd_stock$layout"(regclass) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET exit_on_error TO 'off'
    AS $_$
DECLARE
  names text[];
  each text;
  number smallint := 0;
  numbers smallint[] := '{}';
  fields text[] := '{}';
BEGIN
  EXECUTE 'SELECT ARRAY(SELECT json_object_keys(row_to_json(r.*))) FROM (SELECT (NULL::' || $1::text || ').*) AS r' INTO names;
  FOREACH each IN ARRAY names LOOP
    LOOP
      number := number + 1;
      IF number > 1600 THEN
        RETURN NULL;
      END IF;
      EXIT WHEN (pg_identify_object_as_address('pg_class'::regclass, $1, number)).object_names[3] = each;
    END LOOP;
    numbers := numbers || number;
    fields := fields || concat('($1)."', replace(each, '"', '""'), '"');
  END LOOP;
  RETURN ARRAY[array_to_string(numbers, ','), array_to_string(fields, ',')];
EXCEPTION WHEN OTHERS THEN
  RETURN NULL;
END
$_$;
CREATE FUNCTION asn."ibmsnap_cd_stock$raw"(text, text[], oid, anyelement, anyelement) RETURNS text[]
    LANGUAGE plpgsql
    SET "DateStyle" TO 'ISO, YMD'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '3'
    SET lc_monetary TO 'C'
    SET exit_on_error TO 'off'
    AS $_$
BEGIN
  RETURN CASE WHEN $2 IS NOT NULL THEN ARRAY[$1, $2[1], $3::text, textin(record_out($4)), textin(record_out($5))] END;
EXCEPTION WHEN OTHERS THEN
  RETURN NULL;
END
$_$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE asn.ibmsnap_appenq ( apply_qual text NOT NULL, holder text, host_name text, process_id bigint, heartbeat timestamp with time zone, challenge text, stop_count bigint NOT NULL );
CREATE TABLE asn.ibmsnap_applytrail ( apply_qual text NOT NULL, set_name text NOT NULL, whos_on_first text NOT NULL, full_refresh text, effective_members bigint, set_inserted bigint NOT NULL, set_deleted bigint NOT NULL, set_updated bigint NOT NULL, set_reworked bigint NOT NULL, set_rejected_trxs bigint NOT NULL, status bigint NOT NULL, lastrun timestamp with time zone NOT NULL, lastsuccess timestamp with time zone, synchpoint bigint, synchtime timestamp with time zone, source_server text NOT NULL, source_owner text, source_table text, target_server text NOT NULL, target_owner text, target_table text, endtime timestamp with time zone NOT NULL, sqlstate text, apperrm text, write_method text, refresh_reason text, asnload text, event_name text );
CREATE TABLE asn.ibmsnap_capenq ( lock_name text );
CREATE TABLE asn.ibmsnap_capparms ( retention_limit bigint );
CREATE TABLE asn.ibmsnap_cd_item ( ibmsnap_intentseq bigint, ibmsnap_uowid bigint, ibmsnap_logmarker timestamp with time zone, ibmsnap_operation text, ibmsnap_origin text, id integer, label character varying, qty integer, xid integer, xlabel character varying, xqty integer, ibmsnap_raw text[] ) WITH (vacuum_truncate='false');
ALTER TABLE ONLY asn.ibmsnap_cd_item REPLICA IDENTITY FULL;
CREATE TABLE asn.ibmsnap_cd_reading ( ibmsnap_intentseq bigint, ibmsnap_uowid bigint, ibmsnap_logmarker timestamp with time zone, ibmsnap_operation text, ibmsnap_origin text, sensor character varying, degrees integer, xsensor character varying, xdegrees integer, ibmsnap_raw text[] ) WITH (vacuum_truncate='false');
ALTER TABLE ONLY asn.ibmsnap_cd_reading REPLICA IDENTITY FULL;
CREATE TABLE asn.ibmsnap_cd_stock ( ibmsnap_intentseq bigint, ibmsnap_uowid bigint, ibmsnap_logmarker timestamp with time zone, ibmsnap_operation text, ibmsnap_origin text, id integer, qty integer, xid integer, xqty integer, ibmsnap_raw text[] ) WITH (vacuum_truncate='false');
ALTER TABLE ONLY asn.ibmsnap_cd_stock REPLICA IDENTITY FULL;
CREATE TABLE asn.ibmsnap_checksum ( cd_table text NOT NULL, schema_version bigint NOT NULL, schema_objects bigint, table_objects bigint, root_page bigint, generation bigint, sums text, next_check bigint, rewrites bigint, replaces bigint );
CREATE TABLE asn.ibmsnap_conflict_rows ( conflict_id text NOT NULL, row_no bigint NOT NULL, source_owner text NOT NULL, source_table text NOT NULL, row_hash text NOT NULL, row_key text NOT NULL, clashes text NOT NULL, before_image text, replica_image text, master_image text );
CREATE TABLE asn.ibmsnap_conflicts ( cntl_id text NOT NULL, apply_qual text NOT NULL, set_name text NOT NULL, conflict_number bigint NOT NULL, conflict_id text NOT NULL, synchpoint bigint, rej_code bigint NOT NULL, logmarker timestamp with time zone, found_time timestamp with time zone NOT NULL, apperrm text NOT NULL );
CREATE TABLE asn.ibmsnap_counter ( intentseq bigint NOT NULL, uowid bigint NOT NULL, origin text, row_units text );
CREATE TABLE asn.ibmsnap_pass ( synchpoint bigint NOT NULL, synchtime timestamp with time zone NOT NULL, token text NOT NULL, horizon text NOT NULL, incarnation text NOT NULL );
CREATE TABLE asn.ibmsnap_progress ( cntl_id text NOT NULL, apply_qual text NOT NULL, set_name text NOT NULL, version bigint NOT NULL, synchpoint bigint, synchtime timestamp with time zone, source_id text, incarnation text, pass_synchpoint bigint, pass_token text, order_number bigint NOT NULL, tickets text, last_event_time timestamp with time zone, settled_synchpoint bigint );
CREATE TABLE asn.ibmsnap_pruncntl ( cntl_id text NOT NULL, apply_qual text NOT NULL, set_name text NOT NULL, target_owner text NOT NULL, target_table text NOT NULL, source_owner text NOT NULL, source_table text NOT NULL, cntl_server text NOT NULL, target_server text NOT NULL, target_structure bigint NOT NULL, synchpoint bigint, synchtime timestamp with time zone, joined text NOT NULL, reads_ccd text NOT NULL, plain_copy text );
CREATE TABLE asn.ibmsnap_prune_set ( cntl_id text NOT NULL, apply_qual text NOT NULL, set_name text NOT NULL, cntl_server text NOT NULL, target_server text NOT NULL, synchpoint bigint NOT NULL, synchtime timestamp with time zone );
CREATE TABLE asn.ibmsnap_reg_ext ( source_owner text NOT NULL, source_table text NOT NULL, shape text NOT NULL, lineage text, added_by text NOT NULL, capture text NOT NULL, captured_columns text, base_tables text, key_columns text, withdrawn_columns text, capture_rrn text, fed_by text, rewrite_synchpoint bigint, unsettled bigint, plain_through bigint );
CREATE TABLE asn.ibmsnap_register ( source_owner text NOT NULL, source_table text NOT NULL, source_view_qual bigint NOT NULL, global_record text NOT NULL, source_structure bigint NOT NULL, source_condensed text NOT NULL, source_complete text NOT NULL, cd_owner text, cd_table text, cd_old_synchpoint bigint, cd_new_synchpoint bigint, disable_refresh bigint NOT NULL, ccd_owner text, ccd_table text, ccd_old_synchpoint bigint, synchpoint bigint, synchtime timestamp with time zone, ccd_condensed text, ccd_complete text, description text, before_img_prefix text, chg_upd_to_del_ins text, chgonly text, conflict_level text, state text NOT NULL );
CREATE TABLE asn.ibmsnap_server ( format_version bigint NOT NULL, server_id text NOT NULL, added_by text NOT NULL );
CREATE TABLE asn.ibmsnap_skipped ( cntl_id text NOT NULL, apply_qual text NOT NULL, set_name text NOT NULL, target_owner text NOT NULL, target_table text NOT NULL, row_hash text NOT NULL, skip_id text NOT NULL, skip_time timestamp with time zone NOT NULL, apperrm text, synchpoint bigint, copies bigint, row_key text, row_image text );
CREATE TABLE asn.ibmsnap_subs_choice ( apply_qual text NOT NULL, set_name text NOT NULL, whos_on_first text NOT NULL, item_no bigint NOT NULL, item_kind text NOT NULL, item_owner text, item_value text );
CREATE TABLE asn.ibmsnap_subs_cols ( apply_qual text NOT NULL, set_name text NOT NULL, whos_on_first text NOT NULL, target_owner text NOT NULL, target_table text NOT NULL, target_name text NOT NULL, col_type text NOT NULL, is_key text NOT NULL, colno bigint NOT NULL, expression text NOT NULL, cast_type text );
CREATE TABLE asn.ibmsnap_subs_event ( event_name text NOT NULL, event_time timestamp with time zone NOT NULL, end_synchpoint bigint, end_of_period timestamp with time zone );
CREATE TABLE asn.ibmsnap_subs_membr ( apply_qual text NOT NULL, set_name text NOT NULL, whos_on_first text NOT NULL, target_owner text NOT NULL, target_table text NOT NULL, source_owner text NOT NULL, source_table text NOT NULL, source_view_qual bigint NOT NULL, target_condensed text NOT NULL, target_complete text NOT NULL, target_structure bigint NOT NULL, predicates text, member_state text NOT NULL, target_key_chg text NOT NULL, reads_ccd text NOT NULL, all_columns text NOT NULL, create_target text NOT NULL, lower_names text NOT NULL, zero_dates text, skip_bad_rows text, ticket text, lineage text, followed text, column_choice text );
CREATE TABLE asn.ibmsnap_subs_set ( apply_qual text NOT NULL, set_name text NOT NULL, whos_on_first text NOT NULL, set_type text NOT NULL, activate bigint NOT NULL, source_server text NOT NULL, target_server text NOT NULL, status bigint NOT NULL, lastrun timestamp with time zone, lastsuccess timestamp with time zone, synchpoint bigint, synchtime timestamp with time zone, reported_lastsuccess timestamp with time zone, reported_synchpoint bigint, reported_synchtime timestamp with time zone, order_number bigint NOT NULL, order_kind text, order_synchpoint bigint, source_id text NOT NULL, target_id text NOT NULL, refresh_type text NOT NULL, sleep_minutes bigint, sleep_milliseconds bigint, event_name text, last_event_time timestamp with time zone, commit_count bigint, max_synch_minutes bigint, max_synch_milliseconds bigint, aux_stmts bigint NOT NULL, last_error text, blocked_owner text, blocked_table text, blocked_row text, resolve text, added_by text NOT NULL, target_triggers text );
CREATE TABLE asn.ibmsnap_subs_stmts ( apply_qual text NOT NULL, set_name text NOT NULL, whos_on_first text NOT NULL, before_or_after text NOT NULL, stmt_number bigint NOT NULL, ei_or_call text NOT NULL, sql_stmt text NOT NULL, accept_sqlstates text );
CREATE TABLE asn.ibmsnap_uow ( ibmsnap_commitseq bigint NOT NULL, ibmsnap_uowid bigint NOT NULL, ibmsnap_logmarker timestamp with time zone NOT NULL, ibmsnap_first_intentseq bigint NOT NULL, ibmsnap_last_intentseq bigint NOT NULL, ibmsnap_changes bigint NOT NULL, ibmsnap_rej_code text NOT NULL, ibmsnap_first_commitseq bigint );
CREATE TABLE public.item ( id integer NOT NULL, label character varying(20) NOT NULL, qty integer );
CREATE TABLE public.reading ( sensor character varying(20), degrees integer );
CREATE TABLE public.stock ( id integer NOT NULL, qty integer NOT NULL );
COPY asn.ibmsnap_appenq (apply_qual, holder, host_name, process_id, heartbeat, challenge, stop_count) FROM stdin;
\.
COPY asn.ibmsnap_applytrail (apply_qual, set_name, whos_on_first, full_refresh, effective_members, set_inserted, set_deleted, set_updated, set_reworked, set_rejected_trxs, status, lastrun, lastsuccess, synchpoint, synchtime, source_server, source_owner, source_table, target_server, target_owner, target_table, endtime, sqlstate, apperrm, write_method, refresh_reason, asnload, event_name) FROM stdin;
\.
COPY asn.ibmsnap_capenq (lock_name) FROM stdin;
\.
COPY asn.ibmsnap_capparms (retention_limit) FROM stdin;
52560000
\.
COPY asn.ibmsnap_cd_item (ibmsnap_intentseq, ibmsnap_uowid, ibmsnap_logmarker, ibmsnap_operation, ibmsnap_origin, id, label, qty, xid, xlabel, xqty, ibmsnap_raw) FROM stdin;
31724992	806	2026-12-31 11:24:10.660178+00	I	\N	4	nib	40	\N	\N	\N	\N
31727712	812	2026-12-31 11:24:10.839491+00	D	\N	2	pen	20	\N	\N	\N	\N
\.
COPY asn.ibmsnap_cd_reading (ibmsnap_intentseq, ibmsnap_uowid, ibmsnap_logmarker, ibmsnap_operation, ibmsnap_origin, sensor, degrees, xsensor, xdegrees, ibmsnap_raw) FROM stdin;
31725256	807	2026-12-31 11:24:10.664518+00	D	\N	yard	7	\N	\N	\N
31727992	813	2026-12-31 11:24:10.842284+00	I	\N	roof	5	\N	\N	\N
\.
COPY asn.ibmsnap_cd_stock (ibmsnap_intentseq, ibmsnap_uowid, ibmsnap_logmarker, ibmsnap_operation, ibmsnap_origin, id, qty, xid, xqty, ibmsnap_raw) FROM stdin;
31728272	814	2026-12-31 11:24:10.847756+00	U	\N	2	80	2	100	\N
\.
COPY asn.ibmsnap_checksum (cd_table, schema_version, schema_objects, table_objects, root_page, generation, sums, next_check, rewrites, replaces) FROM stdin;
\.
COPY asn.ibmsnap_conflict_rows (conflict_id, row_no, source_owner, source_table, row_hash, row_key, clashes, before_image, replica_image, master_image) FROM stdin;
\.
COPY asn.ibmsnap_conflicts (cntl_id, apply_qual, set_name, conflict_number, conflict_id, synchpoint, rej_code, logmarker, found_time, apperrm) FROM stdin;
\.
COPY asn.ibmsnap_counter (intentseq, uowid, origin, row_units) FROM stdin;
0	1	\N	\N
\.
COPY asn.ibmsnap_pass (synchpoint, synchtime, token, horizon, incarnation) FROM stdin;
5	2026-12-31 11:24:10.018363+00	ef17814b37845f20	735:735:	<<system>> <<origin asn.ibmsnap_uow>>
6	2026-12-31 11:24:10.315543+00	3469abc1e198e60b	735:735:	<<system>> <<origin asn.ibmsnap_uow>>
7	2026-12-31 11:24:10.547134+00	f62b8338ef6a81a6	798:798:	<<system>> <<origin asn.ibmsnap_uow>>
9	2026-12-31 11:24:10.749723+00	c7c39643ef8a4ebc	809:809:	<<system>> <<origin asn.ibmsnap_uow>>
\.
COPY asn.ibmsnap_progress (cntl_id, apply_qual, set_name, version, synchpoint, synchtime, source_id, incarnation, pass_synchpoint, pass_token, order_number, tickets, last_event_time, settled_synchpoint) FROM stdin;
\.
COPY asn.ibmsnap_pruncntl (cntl_id, apply_qual, set_name, target_owner, target_table, source_owner, source_table, cntl_server, target_server, target_structure, synchpoint, synchtime, joined, reads_ccd, plain_copy) FROM stdin;
77e9f6879f88605a817f1c2d75c95136	Q	MAIN	public	item	public	item	branch	branch	8	3	2026-12-31 11:24:09.465725+00	Y	N	Y
77e9f6879f88605a817f1c2d75c95136	Q	MAIN	public	reading	public	reading	branch	branch	8	3	2026-12-31 11:24:09.466+00	Y	N	Y
77e9f6879f88605a817f1c2d75c95136	R	MAIN	public	stock	public	stock	branch	branch	7	5	2026-12-31 11:24:10.026547+00	Y	N	N
77e9f6879f88605a817f1c2d75c95136	Q	MAIN	public	item_history	public	item	branch	branch	3	6	2026-12-31 11:24:10.330233+00	Y	N	N
77e9f6879f88605a817f1c2d75c95136	Q	MAIN	public	item_sums	public	item	branch	branch	6	3	\N	Y	N	N
\.
COPY asn.ibmsnap_prune_set (cntl_id, apply_qual, set_name, cntl_server, target_server, synchpoint, synchtime) FROM stdin;
77e9f6879f88605a817f1c2d75c95136	R	MAIN	branch	branch	5	2026-12-31 11:24:10.018363+00
77e9f6879f88605a817f1c2d75c95136	Q	MAIN	branch	branch	7	2026-12-31 11:24:10.547134+00
\.
COPY asn.ibmsnap_reg_ext (source_owner, source_table, shape, lineage, added_by, capture, captured_columns, base_tables, key_columns, withdrawn_columns, capture_rrn, fed_by, rewrite_synchpoint, unsettled, plain_through) FROM stdin;
public	item	7143f7e4170f6356 3e9cbcf49f53f33e 2d06800538d394c2 3c7fd259e6f02b84 c8291a735b2cdd81 8cabc97b186e55f4 0000000000000000 0000000000000000 0000000000000000 0000000000000000 + 0 0 0 0 0 0 0 0 # t16387:p16704 u0:d41d8cd98f00b204e9800998ecf8427e g16714:735A735 g16715:735A735 g16716:735A735 g16717:735A735 f16387:<<origin item>> c1:727 c2:727 k2:100 c3:727	517f09e3 'id' 'integer' '<<origin item>>.1'?, b0196e70 'label' 'character varying(20)' '<<origin item>>.2'?, eb5f260b 'qty' 'integer' '<<origin item>>.3'?, ; N8653ba83 Nb8df6a6e U8653ba83	REPLICATE	T	\N	\N	\N	\N	N	\N	\N	\N	\N
public	reading	eeb9bd15fd9b739f a7b9eb3ac8370a03 2d06800538d394c2 d2252747cbb0ee90 99ade148401abe97 fc1537fc103cb7cf 0000000000000000 0000000000000000 0000000000000000 0000000000000000 + 0 0 0 0 0 0 0 0 # t16392:p16718 u0:d41d8cd98f00b204e9800998ecf8427e g16728:736A736 g16729:736A736 g16730:736A736 g16731:736A736 f16392:<<origin reading>> c1:728 k1:100 c2:728	bb0177a1 'sensor' 'character varying(20)' '<<origin reading>>.1'?, 485125d2 'degrees' 'integer' '<<origin reading>>.2'?, ; 	REPLICATE	T	\N	\N	\N	\N	N	\N	\N	\N	\N
public	stock	2dc038a53fca5b5f 6904c6a4f02b8d6a 2d06800538d394c2 a2dd71e0fdbd188d 4238126878e00331 25f7c820893004c2 0000000000000000 0000000000000000 0000000000000000 0000000000000000 + 0 0 0 0 0 0 0 0 # t16395:p16748 u0:d41d8cd98f00b204e9800998ecf8427e g16758:768A768 g16759:768A768 g16760:768A768 g16761:768A768 f16395:<<origin stock>> c1:729 c2:729	d4b96d48 'id' 'integer' '<<origin stock>>.1'?, 24ecd8e3 'qty' 'integer' '<<origin stock>>.2'?, ; N8653ba83 N9dc73231 U8653ba83	REPLICATE	T	\N	\N	\N	\N	N	\N	\N	\N	\N
\.
COPY asn.ibmsnap_register (source_owner, source_table, source_view_qual, global_record, source_structure, source_condensed, source_complete, cd_owner, cd_table, cd_old_synchpoint, cd_new_synchpoint, disable_refresh, ccd_owner, ccd_table, ccd_old_synchpoint, synchpoint, synchtime, ccd_condensed, ccd_complete, description, before_img_prefix, chg_upd_to_del_ins, chgonly, conflict_level, state) FROM stdin;
public	stock	0	N	1	Y	Y	asn	ibmsnap_cd_stock	4	\N	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	N	N	1	A
public	item	0	N	1	Y	Y	asn	ibmsnap_cd_item	7	9	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	N	N	0	A
		0	Y	0			\N	\N	7	9	0	\N	\N	\N	9	2026-12-31 11:24:10.749723+00	\N	\N	\N	\N	\N	\N	\N	A
public	reading	0	N	1	Y	Y	asn	ibmsnap_cd_reading	7	9	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	N	N	0	A
\.
COPY asn.ibmsnap_server (format_version, server_id, added_by) FROM stdin;
2	b4cc2d093cd473bcabd855f13824d22b	REPLICATE
\.
COPY asn.ibmsnap_skipped (cntl_id, apply_qual, set_name, target_owner, target_table, row_hash, skip_id, skip_time, apperrm, synchpoint, copies, row_key, row_image) FROM stdin;
\.
COPY asn.ibmsnap_subs_choice (apply_qual, set_name, whos_on_first, item_no, item_kind, item_owner, item_value) FROM stdin;
\.
COPY asn.ibmsnap_subs_cols (apply_qual, set_name, whos_on_first, target_owner, target_table, target_name, col_type, is_key, colno, expression, cast_type) FROM stdin;
\.
COPY asn.ibmsnap_subs_event (event_name, event_time, end_synchpoint, end_of_period) FROM stdin;
\.
COPY asn.ibmsnap_subs_membr (apply_qual, set_name, whos_on_first, target_owner, target_table, source_owner, source_table, source_view_qual, target_condensed, target_complete, target_structure, predicates, member_state, target_key_chg, reads_ccd, all_columns, create_target, lower_names, zero_dates, skip_bad_rows, ticket, lineage, followed, column_choice) FROM stdin;
\.
COPY asn.ibmsnap_subs_set (apply_qual, set_name, whos_on_first, set_type, activate, source_server, target_server, status, lastrun, lastsuccess, synchpoint, synchtime, reported_lastsuccess, reported_synchpoint, reported_synchtime, order_number, order_kind, order_synchpoint, source_id, target_id, refresh_type, sleep_minutes, sleep_milliseconds, event_name, last_event_time, commit_count, max_synch_minutes, max_synch_milliseconds, aux_stmts, last_error, blocked_owner, blocked_table, blocked_row, resolve, added_by, target_triggers) FROM stdin;
\.
COPY asn.ibmsnap_subs_stmts (apply_qual, set_name, whos_on_first, before_or_after, stmt_number, ei_or_call, sql_stmt, accept_sqlstates) FROM stdin;
\.
COPY asn.ibmsnap_uow (ibmsnap_commitseq, ibmsnap_uowid, ibmsnap_logmarker, ibmsnap_first_intentseq, ibmsnap_last_intentseq, ibmsnap_changes, ibmsnap_rej_code, ibmsnap_first_commitseq) FROM stdin;
8	806	2026-12-31 11:24:10.660178+00	31724992	31724992	1	0	\N
9	807	2026-12-31 11:24:10.664518+00	31725256	31725256	1	0	\N
\.
COPY public.item (id, label, qty) FROM stdin;
3	pad	\N
1	ink	11
4	nib	40
\.
COPY public.reading (sensor, degrees) FROM stdin;
roof	5
roof	5
roof	5
\.
COPY public.stock (id, qty) FROM stdin;
1	100
3	100
2	80
\.
ALTER TABLE ONLY asn.ibmsnap_appenq ADD CONSTRAINT ibmsnap_appenq_pkey PRIMARY KEY (apply_qual);
ALTER TABLE ONLY asn.ibmsnap_checksum ADD CONSTRAINT ibmsnap_checksum_pkey PRIMARY KEY (cd_table);
ALTER TABLE ONLY asn.ibmsnap_conflict_rows ADD CONSTRAINT ibmsnap_conflict_rows_pkey PRIMARY KEY (conflict_id, row_no);
ALTER TABLE ONLY asn.ibmsnap_conflicts ADD CONSTRAINT ibmsnap_conflicts_pkey PRIMARY KEY (cntl_id, apply_qual, set_name, conflict_number, conflict_id);
ALTER TABLE ONLY asn.ibmsnap_pass ADD CONSTRAINT ibmsnap_pass_pkey PRIMARY KEY (synchpoint);
ALTER TABLE ONLY asn.ibmsnap_progress ADD CONSTRAINT ibmsnap_progress_pkey PRIMARY KEY (cntl_id, apply_qual, set_name);
ALTER TABLE ONLY asn.ibmsnap_pruncntl ADD CONSTRAINT ibmsnap_pruncntl_pkey PRIMARY KEY (cntl_id, apply_qual, set_name, target_owner, target_table);
ALTER TABLE ONLY asn.ibmsnap_prune_set ADD CONSTRAINT ibmsnap_prune_set_pkey PRIMARY KEY (cntl_id, apply_qual, set_name);
ALTER TABLE ONLY asn.ibmsnap_reg_ext ADD CONSTRAINT ibmsnap_reg_ext_pkey PRIMARY KEY (source_owner, source_table);
ALTER TABLE ONLY asn.ibmsnap_register ADD CONSTRAINT ibmsnap_register_pkey PRIMARY KEY (source_owner, source_table, source_view_qual);
ALTER TABLE ONLY asn.ibmsnap_server ADD CONSTRAINT ibmsnap_server_pkey PRIMARY KEY (server_id);
ALTER TABLE ONLY asn.ibmsnap_skipped ADD CONSTRAINT ibmsnap_skipped_pkey PRIMARY KEY (cntl_id, apply_qual, set_name, target_owner, target_table, row_hash);
ALTER TABLE ONLY asn.ibmsnap_subs_choice ADD CONSTRAINT ibmsnap_subs_choice_pkey PRIMARY KEY (apply_qual, set_name, whos_on_first, item_no);
ALTER TABLE ONLY asn.ibmsnap_subs_cols ADD CONSTRAINT ibmsnap_subs_cols_pkey PRIMARY KEY (apply_qual, set_name, whos_on_first, target_owner, target_table, target_name);
ALTER TABLE ONLY asn.ibmsnap_subs_event ADD CONSTRAINT ibmsnap_subs_event_pkey PRIMARY KEY (event_name, event_time);
ALTER TABLE ONLY asn.ibmsnap_subs_membr ADD CONSTRAINT ibmsnap_subs_membr_pkey PRIMARY KEY (apply_qual, set_name, whos_on_first, target_owner, target_table);
ALTER TABLE ONLY asn.ibmsnap_subs_set ADD CONSTRAINT ibmsnap_subs_set_pkey PRIMARY KEY (apply_qual, set_name, whos_on_first);
ALTER TABLE ONLY asn.ibmsnap_subs_stmts ADD CONSTRAINT ibmsnap_subs_stmts_pkey PRIMARY KEY (apply_qual, set_name, whos_on_first, before_or_after, stmt_number);
ALTER TABLE ONLY asn.ibmsnap_uow ADD CONSTRAINT ibmsnap_uow_pkey PRIMARY KEY (ibmsnap_commitseq);
ALTER TABLE ONLY public.item ADD CONSTRAINT item_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.stock ADD CONSTRAINT stock_pkey PRIMARY KEY (id);
CREATE INDEX "ibmsnap_cd_item$units" ON asn.ibmsnap_cd_item USING btree (ibmsnap_uowid);
CREATE INDEX "ibmsnap_cd_reading$units" ON asn.ibmsnap_cd_reading USING btree (ibmsnap_uowid);
CREATE INDEX "ibmsnap_cd_stock$units" ON asn.ibmsnap_cd_stock USING btree (ibmsnap_uowid);
CREATE TRIGGER "ibmsnap_cd_item$inserts" AFTER INSERT ON public.item REFERENCING NEW TABLE AS dpr_inserted FOR EACH STATEMENT WHEN ((NOT ((pg_partition_root('public.item'::regclass) IS NOT NULL) OR (current_setting('session_replication_role'::text) = 'replica'::text)))) EXECUTE FUNCTION asn."ibmsnap_cd_item$capture"();
ALTER TABLE public.item ENABLE ALWAYS TRIGGER "ibmsnap_cd_item$inserts";
CREATE TRIGGER "ibmsnap_cd_item$routed" AFTER INSERT ON public.item FOR EACH ROW WHEN (((pg_partition_root('public.item'::regclass) IS NOT NULL) OR (current_setting('session_replication_role'::text) = 'replica'::text))) EXECUTE FUNCTION asn."ibmsnap_cd_item$capture"();
ALTER TABLE public.item ENABLE ALWAYS TRIGGER "ibmsnap_cd_item$routed";
CREATE TRIGGER "ibmsnap_cd_item$rows" AFTER DELETE OR UPDATE ON public.item FOR EACH ROW EXECUTE FUNCTION asn."ibmsnap_cd_item$capture"();
ALTER TABLE public.item ENABLE ALWAYS TRIGGER "ibmsnap_cd_item$rows";
CREATE TRIGGER "ibmsnap_cd_item$truncate" AFTER TRUNCATE ON public.item FOR EACH STATEMENT EXECUTE FUNCTION asn."ibmsnap_cd_item$capture"();
ALTER TABLE public.item ENABLE ALWAYS TRIGGER "ibmsnap_cd_item$truncate";
CREATE TRIGGER "ibmsnap_cd_reading$inserts" AFTER INSERT ON public.reading REFERENCING NEW TABLE AS dpr_inserted FOR EACH STATEMENT WHEN ((NOT ((pg_partition_root('public.reading'::regclass) IS NOT NULL) OR (current_setting('session_replication_role'::text) = 'replica'::text)))) EXECUTE FUNCTION asn."ibmsnap_cd_reading$capture"();
ALTER TABLE public.reading ENABLE ALWAYS TRIGGER "ibmsnap_cd_reading$inserts";
CREATE TRIGGER "ibmsnap_cd_reading$routed" AFTER INSERT ON public.reading FOR EACH ROW WHEN (((pg_partition_root('public.reading'::regclass) IS NOT NULL) OR (current_setting('session_replication_role'::text) = 'replica'::text))) EXECUTE FUNCTION asn."ibmsnap_cd_reading$capture"();
ALTER TABLE public.reading ENABLE ALWAYS TRIGGER "ibmsnap_cd_reading$routed";
CREATE TRIGGER "ibmsnap_cd_reading$rows" AFTER DELETE OR UPDATE ON public.reading FOR EACH ROW EXECUTE FUNCTION asn."ibmsnap_cd_reading$capture"();
ALTER TABLE public.reading ENABLE ALWAYS TRIGGER "ibmsnap_cd_reading$rows";
CREATE TRIGGER "ibmsnap_cd_reading$truncate" AFTER TRUNCATE ON public.reading FOR EACH STATEMENT EXECUTE FUNCTION asn."ibmsnap_cd_reading$capture"();
ALTER TABLE public.reading ENABLE ALWAYS TRIGGER "ibmsnap_cd_reading$truncate";
CREATE TRIGGER "ibmsnap_cd_stock$inserts" AFTER INSERT ON public.stock REFERENCING NEW TABLE AS dpr_inserted FOR EACH STATEMENT WHEN ((NOT ((pg_partition_root('public.stock'::regclass) IS NOT NULL) OR (current_setting('session_replication_role'::text) = 'replica'::text)))) EXECUTE FUNCTION asn."ibmsnap_cd_stock$capture"();
ALTER TABLE public.stock ENABLE ALWAYS TRIGGER "ibmsnap_cd_stock$inserts";
CREATE TRIGGER "ibmsnap_cd_stock$routed" AFTER INSERT ON public.stock FOR EACH ROW WHEN (((pg_partition_root('public.stock'::regclass) IS NOT NULL) OR (current_setting('session_replication_role'::text) = 'replica'::text))) EXECUTE FUNCTION asn."ibmsnap_cd_stock$capture"();
ALTER TABLE public.stock ENABLE ALWAYS TRIGGER "ibmsnap_cd_stock$routed";
CREATE TRIGGER "ibmsnap_cd_stock$rows" AFTER DELETE OR UPDATE ON public.stock FOR EACH ROW EXECUTE FUNCTION asn."ibmsnap_cd_stock$capture"();
ALTER TABLE public.stock ENABLE ALWAYS TRIGGER "ibmsnap_cd_stock$rows";
CREATE TRIGGER "ibmsnap_cd_stock$truncate" AFTER TRUNCATE ON public.stock FOR EACH STATEMENT EXECUTE FUNCTION asn."ibmsnap_cd_stock$capture"();
ALTER TABLE public.stock ENABLE ALWAYS TRIGGER "ibmsnap_cd_stock$truncate";
