-- Full-text search, and the indexes behind each filter and order.

-- Text and queries are both spelt this way before they are stemmed, so accents and case cannot matter.
CREATE FUNCTION tidemark.fold(words text, language text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
  IF octet_length(words) > length(words) THEN
    -- normalize costs as much as fifty of these, and after them most text has no need of it.
    words := replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(words,
      'é', 'e'), 'è', 'e'), 'ê', 'e'), 'ë', 'e'), 'à', 'a'), 'ä', 'a'), 'ö', 'o'), 'ü', 'u'), 'ß', 'ss'), 'œ', 'oe'),
      '’', ' '), '™', ' '), E'\u00a0', ' ');
  END IF;
  IF octet_length(words) > length(words) THEN
    words := regexp_replace(normalize(words, NFKD), '[\u0300-\u036f\u00ad]+', '', 'g');
    words := replace(replace(replace(replace(replace(replace(replace(replace(words,
      'Œ', 'oe'), 'ẞ', 'ss'), 'æ', 'ae'), 'Æ', 'ae'), 'ø', 'o'), 'Ø', 'o'), 'ł', 'l'), 'Ł', 'l');
    -- A database in the C locale takes all of these signs for letters.
    words := regexp_replace(words, '[\u00a1-\u00bf\u02bc\u2000-\u20cf]', ' ', 'g');
  END IF;
  -- Postgres would take wind/solar for a path, <5 kW> for a tag and the end of COVID-19 for a negative number.
  words := replace(replace(replace(replace(replace(replace(replace(lower(words COLLATE "C"),
    '-', ' '), '/', ' '), '.', ' '), '<', ' '), '&', ' '), '+', ' '), '@', ' ');
  -- Stemmers know some endings and stop words by their accents, so those get them back, whether or not they had them.
  IF language = 'french' THEN
    words := regexp_replace(regexp_replace(regexp_replace(words,
      'e(es?)\M', 'é\1', 'g'), 'ite(s?)\M', 'ité\1', 'g'), 'iere(s?)\M', 'ière\1', 'g');
    words := replace(' ' || words || ' ', ' a ', ' à ');
  ELSIF language = 'german' THEN
    words := regexp_replace(replace(replace(words, 'ae', 'a'), 'oe', 'o'), '([^aeq]|^)ue', '\1u', 'g');
    words := replace(replace(' ' || words || ' ', ' fur ', ' für '), ' uber ', ' über ');
  END IF;
  RETURN words;
END $$;

CREATE FUNCTION tidemark.language(code text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE split_part(code, '-', 1)
  WHEN 'nl' THEN 'dutch' WHEN 'fr' THEN 'french' WHEN 'en' THEN 'english' WHEN 'de' THEN 'german' ELSE 'simple' END;

-- Titles have weight A. A marker such as @french names each language that a record has, and keeps
-- a phrase from running on past the title.
CREATE FUNCTION tidemark.words(titles jsonb, descriptions jsonb, names text, max_length integer) RETURNS tsvector
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  code text;
  language text;
  words tsvector := '';
BEGIN
  FOR code IN SELECT jsonb_object_keys(titles || descriptions) LOOP
    language := tidemark.language(code);
    words := words
      || setweight(to_tsvector(language::regconfig, left(tidemark.fold(coalesce(titles ->> code, ''), language), max_length)), 'A')
      || ('@' || language || ':1A')::tsvector
      || to_tsvector(language::regconfig, left(tidemark.fold(concat(names, ' ', descriptions ->> code), language), max_length));
  END LOOP;
  RETURN words;
END $$;

CREATE FUNCTION tidemark.index_words() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  names text := concat(substr(NEW.id, strpos(NEW.id, ':') + 1), ' ', NEW.issuer);
BEGIN
  -- The block writes nothing, so it takes no transaction id.
  BEGIN
    NEW.words := tidemark.words(NEW.titles, NEW.descriptions, names, 1000000);
  EXCEPTION WHEN program_limit_exceeded THEN
    -- A tsvector holds 1 MB, which only some 80,000 different words can fill.
    NEW.words := tidemark.words(NEW.titles, NEW.descriptions, names,
      100000 / (SELECT count(*) FROM jsonb_object_keys(NEW.titles || NEW.descriptions))::integer);
  END;
  RETURN NEW;
END $$;

-- `wanted` is a list of lists: one phrase of each must occur, and no phrase of `unwanted`.
-- With `marked`, each language's reading applies only to records in that language, so that the
-- German stop word "war" is still needed of an English record.
CREATE FUNCTION tidemark.words_query(wanted jsonb, unwanted text[], marked boolean) RETURNS tsquery
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
  nothing CONSTANT tsquery := ''::text::tsquery;
  language text;
  marker tsquery;
  phrase text;
  reading tsquery;
  alternatives tsquery;
  found tsquery := nothing;
  barred tsquery := nothing;
BEGIN
  FOREACH language IN ARRAY '{dutch,french,english,german,simple}'::text[] LOOP
    marker := CASE WHEN marked THEN ('@' || language)::tsquery ELSE nothing END;
    reading := nothing;
    FOR place IN 0 .. jsonb_array_length(wanted) - 1 LOOP
      alternatives := nothing;
      FOR choice IN 0 .. jsonb_array_length(wanted -> place) - 1 LOOP
        alternatives := alternatives
          || phraseto_tsquery(('pg_catalog.' || language)::regconfig, tidemark.fold(wanted -> place ->> choice, language));
      END LOOP;
      reading := reading && alternatives;
    END LOOP;
    IF numnode(reading) > 0 OR wanted = '[]' THEN
      found := found || (reading && marker);
    END IF;
    FOREACH phrase IN ARRAY unwanted LOOP
      reading := phraseto_tsquery(('pg_catalog.' || language)::regconfig, tidemark.fold(phrase, language));
      IF numnode(reading) > 0 THEN
        barred := barred || (reading && marker);
      END IF;
    END LOOP;
  END LOOP;
  RETURN CASE WHEN numnode(found) > 0 THEN found && !!barred ELSE nothing END;
END $$;

-- Regions or topics in a form that an index can match by prefix. Cut short, because an index entry has a size limit.
CREATE FUNCTION tidemark.labels(labels text[]) RETURNS tsvector LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN array_to_tsvector(labels::varchar(200)[]::text[]);

CREATE PROCEDURE tidemark.install_search(subject text) LANGUAGE plpgsql AS $install$
BEGIN
  EXECUTE format($code$
    -- Compressing an ordinary row would cost more than the space is worth.
    ALTER TABLE tidemark.%1$I ADD words tsvector, SET (toast_tuple_target = 8160);

    -- Triggers fire in order of name, so these see the text as `prepare` left it.
    CREATE TRIGGER words_insert BEFORE INSERT ON tidemark.%1$I FOR EACH ROW EXECUTE FUNCTION tidemark.index_words();
    CREATE TRIGGER words_update BEFORE UPDATE ON tidemark.%1$I FOR EACH ROW
      WHEN (NEW.words IS NULL OR (NEW.titles, NEW.descriptions, NEW.issuer) IS DISTINCT FROM (OLD.titles, OLD.descriptions, OLD.issuer))
      EXECUTE FUNCTION tidemark.index_words();
    ALTER TABLE tidemark.%1$I ENABLE ALWAYS TRIGGER words_insert, ENABLE ALWAYS TRIGGER words_update;

    CREATE INDEX %1$s_words ON tidemark.%1$I USING gin (words);
    CREATE INDEX %1$s_title_words ON tidemark.%1$I USING gin (ts_filter(words, '{a}')) WITH (gin_pending_list_limit = 512);
    CREATE INDEX %1$s_labels ON tidemark.%1$I USING gin (tidemark.labels(regions), tidemark.labels(topics))
      WITH (gin_pending_list_limit = 512);
    CREATE INDEX %1$s_source ON tidemark.%1$I (source);

    -- The keys of src/search/order.ts. Status leads, or open records would lie behind all the closed ones.
    -- The first and last region and topic trail, for src/search/label-bounds.ts.
    CREATE INDEX %1$s_closes_soonest ON tidemark.%1$I (status, coalesce(closes_at, 'never'), id, %2$s);
    CREATE INDEX %1$s_recently_updated ON tidemark.%1$I (status, date_part('epoch', timestamptz 'epoch' - updated_at), id, %2$s);
    CREATE INDEX %1$s_amount_desc ON tidemark.%1$I (status, coalesce(-amount, 'Infinity'), id, %2$s);
  $code$, subject, $$left(regions[1], 12) COLLATE "C", left(regions[cardinality(regions)], 12) COLLATE "C",
    left(topics[1], 12) COLLATE "C", left(topics[cardinality(topics)], 12) COLLATE "C"$$);
END $install$;

CALL tidemark.install_search('subsidy');
CALL tidemark.install_search('notice');

CREATE INDEX subsidy_instrument_type ON tidemark.subsidy (instrument_type) WHERE instrument_type IS NOT NULL;
