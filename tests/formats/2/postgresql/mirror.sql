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
CREATE FUNCTION asn."ibmsnap_cd_stock$capture"() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
  IF TG_OP = 'TRUNCATE' OR NOT "asn"."ibmsnap_cd_stock$fits"('<<mirror stock>>'::regclass, '<<mirror asn.ibmsnap_cd_stock>>'::regclass) THEN
    IF to_regclass('"asn"."ibmsnap_cd_stock"') IS NULL THEN
      NULL;
    ELSIF TG_OP = 'TRUNCATE' THEN
      INSERT INTO "asn"."ibmsnap_cd_stock" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), CASE WHEN TG_OP = 'TRUNCATE' AND TG_RELID = <<mirror stock>> THEN 'T' ELSE 'G' END, nullif(current_setting('dpr.origin', true), ''));
    ELSIF TG_LEVEL = 'STATEMENT' THEN
      INSERT INTO "asn"."ibmsnap_cd_stock" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_stock$raw"('I', "asn"."ibmsnap_cd_stock$layout"('<<mirror stock>>'::regclass), TG_RELID, r.dpr_row, NULL) FROM (SELECT dpr_inserted.*::record AS dpr_row FROM dpr_inserted) AS r;
    ELSIF TG_OP = 'INSERT' THEN
      INSERT INTO "asn"."ibmsnap_cd_stock" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_stock$raw"('I', "asn"."ibmsnap_cd_stock$layout"('<<mirror stock>>'::regclass), TG_RELID, NEW, NULL);
    ELSIF TG_OP = 'DELETE' THEN
      INSERT INTO "asn"."ibmsnap_cd_stock" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_stock$raw"('D', "asn"."ibmsnap_cd_stock$layout"('<<mirror stock>>'::regclass), TG_RELID, OLD, NULL);
    ELSE
      INSERT INTO "asn"."ibmsnap_cd_stock" (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, ibmsnap_raw) SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), 'G', nullif(current_setting('dpr.origin', true), ''), "asn"."ibmsnap_cd_stock$raw"('U', "asn"."ibmsnap_cd_stock$layout"('<<mirror stock>>'::regclass), TG_RELID, NEW, OLD);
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
CREATE TABLE public.item_history ( id integer, label character varying(20), qty integer, ibmsnap_commitseq bigint, ibmsnap_intentseq bigint, ibmsnap_operation character varying(1), ibmsnap_logmarker timestamp with time zone );
CREATE TABLE public.item_sums ( changes bigint, ibmsnap_llogmarker timestamp with time zone, ibmsnap_hlogmarker timestamp with time zone );
CREATE TABLE public.reading ( sensor character varying(20), degrees integer );
CREATE TABLE public.stock ( id integer NOT NULL, qty integer NOT NULL );
COPY asn.ibmsnap_appenq (apply_qual, holder, host_name, process_id, heartbeat, challenge, stop_count) FROM stdin;
\.
COPY asn.ibmsnap_applytrail (apply_qual, set_name, whos_on_first, full_refresh, effective_members, set_inserted, set_deleted, set_updated, set_reworked, set_rejected_trxs, status, lastrun, lastsuccess, synchpoint, synchtime, source_server, source_owner, source_table, target_server, target_owner, target_table, endtime, sqlstate, apperrm, write_method, refresh_reason, asnload, event_name) FROM stdin;
Q	MAIN	S	Y	2	6	0	0	0	0	0	2026-12-31 11:24:09.357174+00	2026-12-31 11:24:09.357174+00	3	2026-12-31 11:24:09.455788+00	hq	\N	\N	branch	\N	\N	2026-12-31 11:24:09.569858+00	\N	\N	NET	item: it is new; reading: it is new	\N	\N
R	MAIN	S	Y	1	3	0	0	0	0	0	2026-12-31 11:24:09.976166+00	2026-12-31 11:24:09.976166+00	5	2026-12-31 11:24:10.018363+00	hq	\N	\N	branch	\N	\N	2026-12-31 11:24:10.149063+00	\N	\N	NET	stock: it is new	\N	\N
Q	MAIN	S	Y	1	3	0	0	0	0	0	2026-12-31 11:24:10.182417+00	2026-12-31 11:24:10.182417+00	6	2026-12-31 11:24:10.315543+00	hq	\N	\N	branch	\N	\N	2026-12-31 11:24:10.341904+00	\N	\N	NET	item_history: it is new	\N	\N
Q	MAIN	S	N	3	2	0	1	0	0	0	2026-12-31 11:24:10.525278+00	2026-12-31 11:24:10.525278+00	7	2026-12-31 11:24:10.547134+00	hq	\N	\N	branch	\N	\N	2026-12-31 11:24:10.617078+00	\N	\N	NET	\N	\N	\N
\.
COPY asn.ibmsnap_capenq (lock_name) FROM stdin;
\.
COPY asn.ibmsnap_capparms (retention_limit) FROM stdin;
52560000
\.
COPY asn.ibmsnap_cd_stock (ibmsnap_intentseq, ibmsnap_uowid, ibmsnap_logmarker, ibmsnap_operation, ibmsnap_origin, id, qty, xid, xqty, ibmsnap_raw) FROM stdin;
31725632	808	2026-12-31 11:24:10.696777+00	U	\N	1	90	1	100	\N
31728712	815	2026-12-31 11:24:10.877525+00	I	\N	4	70	\N	\N	\N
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
1	2026-12-31 11:24:10.143299+00	6fc37582db19492b	776:776:	<<system>> <<mirror asn.ibmsnap_uow>>
2	2026-12-31 11:24:10.803248+00	d77e69930159a16b	811:811:	<<system>> <<mirror asn.ibmsnap_uow>>
\.
COPY asn.ibmsnap_progress (cntl_id, apply_qual, set_name, version, synchpoint, synchtime, source_id, incarnation, pass_synchpoint, pass_token, order_number, tickets, last_event_time, settled_synchpoint) FROM stdin;
77e9f6879f88605a817f1c2d75c95136	R	MAIN	1	5	2026-12-31 11:24:10.018363+00	b4cc2d093cd473bcabd855f13824d22b	<<system>> <<origin asn.ibmsnap_uow>>	5	ef17814b37845f20	0	a5f56cea70e1	\N	\N
77e9f6879f88605a817f1c2d75c95136	Q	MAIN	3	7	2026-12-31 11:24:10.547134+00	b4cc2d093cd473bcabd855f13824d22b	<<system>> <<origin asn.ibmsnap_uow>>	7	f62b8338ef6a81a6	0	\N	\N	\N
\.
COPY asn.ibmsnap_pruncntl (cntl_id, apply_qual, set_name, target_owner, target_table, source_owner, source_table, cntl_server, target_server, target_structure, synchpoint, synchtime, joined, reads_ccd, plain_copy) FROM stdin;
77e9f6879f88605a817f1c2d75c95136	R	MAIN	public	stock	public	stock	branch	hq	1	1	2026-12-31 11:24:10.115237+00	Y	N	N
\.
COPY asn.ibmsnap_prune_set (cntl_id, apply_qual, set_name, cntl_server, target_server, synchpoint, synchtime) FROM stdin;
77e9f6879f88605a817f1c2d75c95136	R	MAIN	branch	hq	0	\N
\.
COPY asn.ibmsnap_reg_ext (source_owner, source_table, shape, lineage, added_by, capture, captured_columns, base_tables, key_columns, withdrawn_columns, capture_rrn, fed_by, rewrite_synchpoint, unsettled, plain_through) FROM stdin;
public	stock	b5dc3f82ff15df1e 46a26d47c123b868 2d06800538d394c2 0f5a4e66f84c6f83 9d90953d47957039 3029e0e87bea14a0 0000000000000000 0000000000000000 0000000000000000 0000000000000000 + 0 0 0 0 0 0 0 0 # t16762:p16767 u0:d41d8cd98f00b204e9800998ecf8427e g16777:781A781 g16778:781A781 g16779:781A781 g16780:781A781 f16762:<<mirror stock>> c1:778 c2:778	6c7264a5 'id' 'integer' '<<mirror stock>>.1'?, e6e1d5ac 'qty' 'integer' '<<mirror stock>>.2'?, ; N8653ba83 N9dc73231 U8653ba83	REPLICATE	T	\N	\N	\N	\N	N	\N	\N	\N	\N
\.
COPY asn.ibmsnap_register (source_owner, source_table, source_view_qual, global_record, source_structure, source_condensed, source_complete, cd_owner, cd_table, cd_old_synchpoint, cd_new_synchpoint, disable_refresh, ccd_owner, ccd_table, ccd_old_synchpoint, synchpoint, synchtime, ccd_condensed, ccd_complete, description, before_img_prefix, chg_upd_to_del_ins, chgonly, conflict_level, state) FROM stdin;
		0	Y	0			\N	\N	0	2	0	\N	\N	\N	2	2026-12-31 11:24:10.803248+00	\N	\N	\N	\N	\N	\N	\N	A
public	stock	0	N	7	Y	Y	asn	ibmsnap_cd_stock	1	2	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	N	N	0	A
\.
COPY asn.ibmsnap_server (format_version, server_id, added_by) FROM stdin;
2	77e9f6879f88605a817f1c2d75c95136	REPLICATE
\.
COPY asn.ibmsnap_skipped (cntl_id, apply_qual, set_name, target_owner, target_table, row_hash, skip_id, skip_time, apperrm, synchpoint, copies, row_key, row_image) FROM stdin;
\.
COPY asn.ibmsnap_subs_choice (apply_qual, set_name, whos_on_first, item_no, item_kind, item_owner, item_value) FROM stdin;
Q	MAIN	S	1	REPLICATE	\N	0
Q	MAIN	S	2	TABLE	\N	item
Q	MAIN	S	3	TABLE	\N	reading
R	MAIN	S	1	REPLICATE	\N	0
R	MAIN	S	2	TABLE	\N	stock
\.
COPY asn.ibmsnap_subs_cols (apply_qual, set_name, whos_on_first, target_owner, target_table, target_name, col_type, is_key, colno, expression, cast_type) FROM stdin;
Q	MAIN	S	public	item	id	A	Y	1	id	\N
Q	MAIN	S	public	item	label	A	N	2	label	\N
Q	MAIN	S	public	item	qty	A	N	3	qty	\N
Q	MAIN	S	public	reading	sensor	A	N	1	sensor	\N
Q	MAIN	S	public	reading	degrees	A	N	2	degrees	\N
Q	MAIN	S	public	item_history	id	A	Y	1	id	\N
Q	MAIN	S	public	item_history	label	A	N	2	label	\N
Q	MAIN	S	public	item_history	qty	A	N	3	qty	\N
Q	MAIN	S	public	item_sums	changes	F	N	1	count(*)	\N
R	MAIN	S	public	stock	id	A	Y	1	id	\N
R	MAIN	S	public	stock	qty	A	N	2	qty	\N
R	MAIN	F	public	stock	id	A	Y	1	id	\N
R	MAIN	F	public	stock	qty	A	N	2	qty	\N
\.
COPY asn.ibmsnap_subs_event (event_name, event_time, end_synchpoint, end_of_period) FROM stdin;
\.
COPY asn.ibmsnap_subs_membr (apply_qual, set_name, whos_on_first, target_owner, target_table, source_owner, source_table, source_view_qual, target_condensed, target_complete, target_structure, predicates, member_state, target_key_chg, reads_ccd, all_columns, create_target, lower_names, zero_dates, skip_bad_rows, ticket, lineage, followed, column_choice) FROM stdin;
Q	MAIN	S	public	item	public	item	0	Y	Y	8	\N	S	N	N	Y	Y	N	N	N	\N	517f09e3 'id' 'integer' '<<origin item>>.1'?, b0196e70 'label' 'character varying(20)' '<<origin item>>.2'?, eb5f260b 'qty' 'integer' '<<origin item>>.3'?, ; N8653ba83 Nb8df6a6e U8653ba83	'3c95d0ab899f9e41' D1 ba039c96e60bce43 7639ef604a1701b6 '' D1 ef6ca8f4595231ba 7131a876f2bcef30 '' D2 4a53d1728e2730bb 096897fbd9c88655 'item_pkey' N0 5d54858c5444b5e7 0 '' N0 62316972d98ececf 0 '' N0 16e67016feff6a92 0 ''	\N
Q	MAIN	S	public	reading	public	reading	0	Y	Y	8	\N	S	N	N	Y	Y	N	N	N	\N	bb0177a1 'sensor' 'character varying(20)' '<<origin reading>>.1'?, 485125d2 'degrees' 'integer' '<<origin reading>>.2'?, ; 	'888f8f29516748e9' N0 7d25ad9e0c9c19cc 0 '' N0 c9f07ddb9fd463fe 0 ''	\N
R	MAIN	F	public	stock	public	stock	0	Y	Y	1	\N	S	N	N	Y	N	N	N	N	\N	\N	\N	\N
R	MAIN	S	public	stock	public	stock	0	Y	Y	7	\N	S	N	N	Y	Y	N	N	N	\N	d4b96d48 'id' 'integer' '<<origin stock>>.1'?, 24ecd8e3 'qty' 'integer' '<<origin stock>>.2'?, ; N8653ba83 N9dc73231 U8653ba83	\N	\N
Q	MAIN	S	public	item_history	public	item	0	N	Y	3	\N	S	N	N	N	K	N	N	N	\N	517f09e3 'id' 'integer' '<<origin item>>.1'?, b0196e70 'label' 'character varying(20)' '<<origin item>>.2'?, eb5f260b 'qty' 'integer' '<<origin item>>.3'?, ; N8653ba83 Nb8df6a6e U8653ba83	\N	ALL
Q	MAIN	S	public	item_sums	public	item	0	A	N	6	\N	S	N	N	N	K	N	N	N	\N	517f09e3 'id' 'integer' '<<origin item>>.1'?, b0196e70 'label' 'character varying(20)' '<<origin item>>.2'?, eb5f260b 'qty' 'integer' '<<origin item>>.3'?, ; N8653ba83 Nb8df6a6e U8653ba83	\N	LIST
\.
COPY asn.ibmsnap_subs_set (apply_qual, set_name, whos_on_first, set_type, activate, source_server, target_server, status, lastrun, lastsuccess, synchpoint, synchtime, reported_lastsuccess, reported_synchpoint, reported_synchtime, order_number, order_kind, order_synchpoint, source_id, target_id, refresh_type, sleep_minutes, sleep_milliseconds, event_name, last_event_time, commit_count, max_synch_minutes, max_synch_milliseconds, aux_stmts, last_error, blocked_owner, blocked_table, blocked_row, resolve, added_by, target_triggers) FROM stdin;
R	MAIN	F	U	1	branch	hq	0	\N	\N	\N	\N	\N	\N	\N	0	\N	\N	77e9f6879f88605a817f1c2d75c95136	b4cc2d093cd473bcabd855f13824d22b	R	\N	\N	\N	\N	\N	\N	\N	0	\N	\N	\N	\N	\N	REPLICATE	\N
R	MAIN	S	U	1	hq	branch	0	2026-12-31 11:24:09.976166+00	2026-12-31 11:24:09.976166+00	5	2026-12-31 11:24:10.018363+00	2026-12-31 11:24:09.976166+00	5	2026-12-31 11:24:10.018363+00	0	\N	\N	b4cc2d093cd473bcabd855f13824d22b	77e9f6879f88605a817f1c2d75c95136	R	\N	\N	\N	\N	\N	\N	\N	0	\N	\N	\N	\N	\N	REPLICATE	\N
Q	MAIN	S	R	1	hq	branch	0	2026-12-31 11:24:10.525278+00	2026-12-31 11:24:10.525278+00	7	2026-12-31 11:24:10.547134+00	2026-12-31 11:24:10.525278+00	7	2026-12-31 11:24:10.547134+00	0	\N	\N	b4cc2d093cd473bcabd855f13824d22b	77e9f6879f88605a817f1c2d75c95136	R	\N	\N	\N	\N	\N	\N	\N	0	\N	\N	\N	\N	\N	REPLICATE	\N
\.
COPY asn.ibmsnap_subs_stmts (apply_qual, set_name, whos_on_first, before_or_after, stmt_number, ei_or_call, sql_stmt, accept_sqlstates) FROM stdin;
\.
COPY asn.ibmsnap_uow (ibmsnap_commitseq, ibmsnap_uowid, ibmsnap_logmarker, ibmsnap_first_intentseq, ibmsnap_last_intentseq, ibmsnap_changes, ibmsnap_rej_code, ibmsnap_first_commitseq) FROM stdin;
2	808	2026-12-31 11:24:10.696777+00	31725632	31725632	1	0	\N
\.
COPY public.item (id, label, qty) FROM stdin;
2	pen	20
3	pad	\N
1	ink	11
\.
COPY public.item_history (id, label, qty, ibmsnap_commitseq, ibmsnap_intentseq, ibmsnap_operation, ibmsnap_logmarker) FROM stdin;
1	ink	10	6	1	I	2026-12-31 11:24:10.315543+00
2	pen	20	6	1	I	2026-12-31 11:24:10.315543+00
3	pad	\N	6	1	I	2026-12-31 11:24:10.315543+00
1	ink	11	7	63444369	U	2026-12-31 11:24:10.484028+00
\.
COPY public.item_sums (changes, ibmsnap_llogmarker, ibmsnap_hlogmarker) FROM stdin;
1	2026-12-31 11:24:10.484028+00	2026-12-31 11:24:10.484028+00
\.
COPY public.reading (sensor, degrees) FROM stdin;
roof	5
roof	5
yard	7
\.
COPY public.stock (id, qty) FROM stdin;
2	100
3	100
1	90
4	70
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
CREATE INDEX "ibmsnap_cd_stock$units" ON asn.ibmsnap_cd_stock USING btree (ibmsnap_uowid);
CREATE INDEX ibmsnap_rows_reading ON public.reading USING btree (((((hash_array(ARRAY[sensor]))::bigint * 1) + ((hash_array(ARRAY[degrees]))::bigint * 3))));
CREATE INDEX item_history_changes ON public.item_history USING btree (ibmsnap_commitseq, ibmsnap_intentseq);
CREATE TRIGGER "ibmsnap_cd_stock$inserts" AFTER INSERT ON public.stock REFERENCING NEW TABLE AS dpr_inserted FOR EACH STATEMENT WHEN ((NOT ((pg_partition_root('public.stock'::regclass) IS NOT NULL) OR (current_setting('session_replication_role'::text) = 'replica'::text)))) EXECUTE FUNCTION asn."ibmsnap_cd_stock$capture"();
ALTER TABLE public.stock ENABLE ALWAYS TRIGGER "ibmsnap_cd_stock$inserts";
CREATE TRIGGER "ibmsnap_cd_stock$routed" AFTER INSERT ON public.stock FOR EACH ROW WHEN (((pg_partition_root('public.stock'::regclass) IS NOT NULL) OR (current_setting('session_replication_role'::text) = 'replica'::text))) EXECUTE FUNCTION asn."ibmsnap_cd_stock$capture"();
ALTER TABLE public.stock ENABLE ALWAYS TRIGGER "ibmsnap_cd_stock$routed";
CREATE TRIGGER "ibmsnap_cd_stock$rows" AFTER DELETE OR UPDATE ON public.stock FOR EACH ROW EXECUTE FUNCTION asn."ibmsnap_cd_stock$capture"();
ALTER TABLE public.stock ENABLE ALWAYS TRIGGER "ibmsnap_cd_stock$rows";
CREATE TRIGGER "ibmsnap_cd_stock$truncate" AFTER TRUNCATE ON public.stock FOR EACH STATEMENT EXECUTE FUNCTION asn."ibmsnap_cd_stock$capture"();
ALTER TABLE public.stock ENABLE ALWAYS TRIGGER "ibmsnap_cd_stock$truncate";
