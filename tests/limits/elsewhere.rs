//! Limits that other tests reach, or that none can. Here their figures are held to the flags and to the source.

use std::fs;
use std::path::Path;

use super::page::{figures, quoted, row};
use crate::support::Process;

/// A limit that has a flag, and the test that reaches it.
const SET_BY_FLAGS: [(&str, &str); 13] = [
    ("A receiver's or broker's answer", "a_request_without_an_answer_times_out_and_is_sent_again"),
    ("A worker's lease on an endpoint", "another_worker_sends_what_a_killed_one_had_under_way"),
    ("A challenge's life", "a_replay_outlives_its_challenge_and_the_record_of_it"),
    ("Requests of one buyer", "a_buyer_has_one_limit_over_all_tokens_and_cannot_use_up_the_address"),
    ("Requests with tokens from one address", "a_forwarded_address_counts_only_from_a_trusted_proxy"),
    ("Bad keys and tokens from one address", "invalid_tokens_count_against_their_address_but_not_against_its_buyers"),
    ("Wrong access codes of one buyer", "a_tokens_wrong_guesses_are_limited_however_many_come_at_once"),
    ("Requests with one API key", "each_key_has_its_own_limit_where_one_is_set"),
    ("Sending a request's line and headers", "a_head_has_a_short_limit_which_more_bytes_do_not_extend"),
    ("A pause between requests", "long_polls_and_quiet_streams_outlast_every_limit"),
    ("Leaving an answer unread", "a_client_that_does_not_read_is_dropped"),
    ("Clients' connections", "with_every_connection_in_use_a_newcomer_is_busy_until_one_hangs_up"),
    ("Connections to the database", "hang_ups_do_not_poison_a_pool_of_one"),
];

/// A limit, its source with `#` for the figure, and the test that reaches it. Without one, the page has a †.
#[rustfmt::skip]
const DECLARED: [(&str, &str, Option<&str>); 46] = [
    ("A sale's report, over HTTP", "MAX_MEBIBYTES: usize = #;", None),
    ("Reservations listed with a buyer", "with_queue_status(read_reservations(shop, v_ids[:#]))", Some("a_buyers_reservations_and_an_audits_findings_are_cut_short")),
    ("Items that one search looks at", "c_stretch constant integer := #;", Some("a_search_takes_its_text_literally_and_reads_a_bounded_stretch")),
    ("Findings of one sort in an audit", "c.witness, c.figure limit #;", Some("a_buyers_reservations_and_an_audits_findings_are_cut_short")),
    ("A shop's sales whose outcomes one process counts at once", "MAX_SALES: usize = #;", Some("a_shop_has_bounded_room_of_its_own_and_quiet_sales_give_it_back")),
    ("Callers that one rate limit keeps count of", "MAX_CALLERS: usize = #;", Some("a_crowd_larger_than_the_table_is_let_in_and_frees_no_heavy_caller")),
    ("A page of events", "PAGE_BYTES: usize = # * 1024 * 1024;", Some("a_page_of_large_events_ends_early")),
    ("A page of any other list, over HTTP", "PAGE_BYTES: usize = # * 1024 * 1024;", Some("a_page_of_large_entries_ends_early_and_the_next_goes_on")),
    ("A JSON body, with a buyer token", "max_body_bytes: # * KIB,", Some("a_tokens_body_is_small")),
    ("JSON bodies that are still arriving, with API keys", "# * MIB, SMALL_BODY, \"too many large bodies are", Some("stalled_uploads_have_a_total_and_keep_no_small_request_out")),
    ("JSON bodies that are still arriving, with buyer tokens", "# * MIB, SMALL_BODY, \"too many large bodies of buyers", Some("stalled_uploads_have_a_total_and_keep_no_small_request_out")),
    ("Unread answers to reads, with API keys", "# * MIB, SMALL_ANSWER, \"too many large answers are", Some("unread_answers_have_a_total_and_keep_no_small_answer_out")),
    ("Unread answers to reads, with buyer tokens", "# * MIB, SMALL_ANSWER, \"too many large answers to buyers", Some("unread_answers_have_a_total_and_keep_no_small_answer_out")),
    ("A batch of events", "MAX_BATCH_BYTES: usize = # << 20;", Some("a_batch_is_bounded_in_bytes")),
    ("Connecting to a broker", "const CONNECT_TIMEOUT: Duration = Duration::from_secs(#);\n/// A failure to connect", None),
    ("An event for Kafka, before it is compressed", "(\"message.max.bytes\", \"#\")", None),
    ("A receiver's `Retry-After`", "MAX_RETRY_AFTER_SECONDS: i64 = #;", Some("retry_after_is_seconds_or_a_date_and_at_most_an_hour")),
    ("Retries of one event to a webhook", "retry_span() returns interval language sql immutable return interval '# hours'", Some("an_event_that_always_fails_holds_up_its_own_subject_alone_and_dies_after_three_days")),
    ("Events that wait for a retry at one endpoint", "max_retrying() returns integer language sql immutable return #;", Some("a_rejected_event_gives_way_once_its_followers_fill_the_retries")),
    ("Endpoints that one process serves at once", "MAX_SENDERS: usize = #;", None),
    ("Long polls and streams of one buyer, in one process", "MAX_PER_BUYER: usize = #;", Some("a_buyer_has_only_so_many_waits_open")),
    ("Rows under the header, blank ones aside", "MAX_ROWS: usize = #;", Some("sizes_are_limited")),
    ("Faults listed by `invalid_file`", "MAX_LISTED_ERRORS: usize = #;", Some("errors_past_the_limit_are_counted")),
    ("Notes, and skipped rows, listed by an import", "MAX_LISTED_REMARKS: usize = #;", Some("long_lists_are_cut_and_counted")),
    ("Rows that a shop has staged with `stage_counts`", "max_staged_rows() returns integer language sql immutable return #;", Some("parts_that_nobody_takes_are_limited_and_expire")),
    ("Changes listed by a dry run", "r.rank <= #)", Some("a_long_dry_run_says_how_many_changes_it_leaves_out")),
    ("A workbook, unpacked", "MAX_UNPACKED_BYTES: u64 = # << 20;", Some("the_unpacked_size_is_measured")),
    ("A workbook's styles, once loaded", "MAX_LOADED_STYLES_BYTES: usize = # << 20;", Some("styles_that_would_fill_memory_are_refused")),
    ("A workbook's styles", "MAX_STYLES_BYTES: u64 = # << 20;", Some("styles_and_texts_are_bounded_before_they_are_parsed")),
    ("XML tags in a workbook's texts, about four to a text", "MAX_SHARED_STRING_TAGS: usize = #;", Some("styles_and_texts_are_bounded_before_they_are_parsed")),
    ("Rows of an xlsx export", "MAX_SHEET_ROWS: usize = #;", None),
    ("Sending a stock file", "MAX_FILE_BYTES, Duration::from_secs(#)", None),
    ("Sending a JSON body", "JSON_TIME_LIMIT: Duration = Duration::from_secs(#);", Some("a_body_that_never_ends_is_refused")),
    ("Long polls and streams of reservations", "MAX_WATCHERS: usize = #;", None),
    ("Long polls and streams of events", "MAX_FOLLOWERS: usize = #;", None),
    ("Requests waiting in one [lane](overload.md#shedding)", "LANE_CAPACITY: usize = #;", Some("a_full_queue_is_busy_at_once_and_other_lanes_have_their_own_room")),
    ("Requests waiting in all lanes of a kind", "SHARED_CAPACITY: usize = #;", Some("room_depends_on_the_kind_the_delay_and_the_other_lanes")),
    ("Waiting for a share of the pool", "const WAIT: Duration = Duration::from_secs(#);", Some("a_share_that_is_used_up_leaves_the_others_their_connections")),
    ("Waiting while connections are [new](overload.md#when-the-database-is-down)", "const PATIENCE: Duration = Duration::from_millis(#);", Some("beside_enough_cold_connections_the_urgent_go_first_and_nobody_waits_long")),
    ("Waiting for a connection to the database", "const WAIT: Duration = Duration::from_secs(#);", Some("a_pool_that_is_used_up_does_not_open_it")),
    ("Waiting for a lock", "pub const LOCK_TIMEOUT: Duration = Duration::from_secs(#);", Some("one_locked_item_stalls_no_other_item_and_no_event")),
    ("A batch in the database", "TIME_LIMIT: Duration = Duration::from_secs(#);", None),
    ("Another call", "else { # })", None),
    ("An audit, repair, import or export", "Share::Reports) { # }", None),
    ("Finishing requests at shutdown", "DRAIN_LIMIT: Duration = Duration::from_secs(#);", None),
    ("Downloading Postgres", "MAX_ARCHIVE_BYTES: usize = # << 20;", None),
];

pub fn limits() -> impl Iterator<Item = &'static str> {
    SET_BY_FLAGS.map(|(limit, _)| limit).into_iter().chain(DECLARED.map(|(limit, ..)| limit))
}

/// The Rust and SQL under these folders of the package, as one text.
pub fn sources(folders: &[&str]) -> String {
    fn read(path: &Path) -> String {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("rs" | "sql") => fs::read_to_string(path).unwrap(),
            _ if path.is_dir() => path.read_dir().unwrap().map(|entry| read(&entry.unwrap().path())).collect(),
            _ => String::new(),
        }
    }
    folders.iter().map(|folder| read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))).collect()
}

#[test]
fn the_source_has_the_pages_figures_and_the_tests_that_are_named() {
    let (product, tests) = (sources(&["src", "sql"]).replace('_', ""), sources(&["src", "tests"]));
    for (limit, source, test) in DECLARED {
        let source = source.replace('#', &figures(row(limit).value)[0].to_string());
        assert!(product.contains(&source.replace('_', "")), "{limit}: the source has no `{source}`");
        assert_eq!(row(limit).is_reached, test.is_some(), "{limit}: a † stands for no test");
    }
    for test in SET_BY_FLAGS.map(|(_, test)| test).into_iter().chain(DECLARED.iter().filter_map(|(.., test)| *test)) {
        assert!(tests.contains(&format!("fn {test}()")), "there is no test {test}");
    }
}

#[tokio::test]
async fn each_flag_has_the_pages_default_and_range() {
    let earmark = async |args: &[&str]| Process::bare_command().args(args).output().await.unwrap();
    let help = String::from_utf8(earmark(&["--help"]).await.stdout).unwrap();
    for row in SET_BY_FLAGS.map(|(limit, _)| row(limit)) {
        let flag = quoted(row.flag);
        let about = help.split_once(&format!("{flag} <")).expect(flag).1;
        let default = about.split_once("[default: ").unwrap().1.split(']').next().unwrap();
        assert_eq!(figures(default), figures(row.value), "{flag}");
        for most in figures(row.flag) {
            assert!(earmark(&[flag, &most.to_string(), "--version"]).await.status.success(), "{flag}");
            let past = earmark(&[flag, &(most + 1).to_string(), "--version"]).await;
            let error = String::from_utf8_lossy(&past.stderr);
            assert!(past.status.code() == Some(2) && error.contains(&most.to_string()), "{flag}: {error}");
        }
    }
}
