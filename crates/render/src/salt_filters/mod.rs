//! The filters that Salt adds to Jinja and that need only plain values.

mod collections;
mod combinations;
mod dates;
mod hashing;
mod host;
mod items;
mod key_paths;
mod network;
mod patterns;
mod query;
mod quoting;
mod random;
mod sets;
mod text;

use brine_data::{Args, Result, Value};

use crate::World;

/// The filtered value is the first positional argument.
pub type Filter = fn(&dyn World, Args) -> Result<Value>;

/// Which lists in a filter's result stand for tuples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tuples {
    Whole,
    Items,
}

pub const RETURN_TUPLES: &[(&str, Tuples)] = &[
    ("regex_match", Tuples::Whole),
    ("regex_search", Tuples::Whole),
    ("combinations", Tuples::Items),
    ("combinations_with_replacement", Tuples::Items),
    ("permutations", Tuples::Items),
    ("product", Tuples::Items),
    ("zip", Tuples::Items),
    ("zip_longest", Tuples::Items),
];

/// These return the changed mapping, and templates count on the one they were given changing too.
pub const EDIT_IN_PLACE: &[&str] =
    &["append_dict_key_value", "extend_dict_key_value", "set_dict_key_value", "update_dict_key_value"];

pub const FILTERS: &[(&str, Filter)] = &[
    ("min", collections::MIN),
    ("max", collections::MAX),
    ("avg", collections::AVG),
    ("exactly_n_true", collections::EXACTLY_N_TRUE),
    ("exactly_one_true", collections::EXACTLY_ONE_TRUE),
    ("substring_in_list", collections::SUBSTRING_IN_LIST),
    ("sorted_ignorecase", collections::SORTED_IGNORECASE),
    ("flatten", collections::FLATTEN),
    ("to_entries", collections::TO_ENTRIES),
    ("from_entries", collections::FROM_ENTRIES),
    ("combinations", combinations::COMBINATIONS),
    ("combinations_with_replacement", combinations::COMBINATIONS_WITH_REPLACEMENT),
    ("permutations", combinations::PERMUTATIONS),
    ("product", combinations::PRODUCT),
    ("compress", combinations::COMPRESS),
    ("zip", combinations::ZIP),
    ("zip_longest", combinations::ZIP_LONGEST),
    ("strftime", dates::STRFTIME),
    ("date_format", dates::STRFTIME),
    ("md5", hashing::MD5),
    ("sha1", hashing::SHA1),
    ("sha256", hashing::SHA256),
    ("sha512", hashing::SHA512),
    ("hmac", hashing::HMAC),
    ("hmac_compute", hashing::HMAC_COMPUTE),
    ("uuid", hashing::UUID),
    ("base64_encode", hashing::BASE64_ENCODE),
    ("base64_decode", hashing::BASE64_DECODE),
    ("to_bytes", hashing::TO_BYTES),
    ("json_encode_dict", hashing::JSON_ENCODE_DICT),
    ("json_decode_dict", hashing::JSON_ENCODE_DICT),
    ("json_encode_list", hashing::JSON_ENCODE_LIST),
    ("json_decode_list", hashing::JSON_ENCODE_LIST),
    ("is_empty", host::IS_EMPTY),
    ("is_text_file", host::IS_TEXT_FILE),
    ("is_bin_file", host::IS_BIN_FILE),
    ("list_files", host::LIST_FILES),
    ("file_hashsum", host::FILE_HASHSUM),
    ("which", host::WHICH),
    ("get_uid", host::GET_UID),
    ("http_query", host::HTTP_QUERY),
    ("dns_check", host::DNS_CHECK),
    ("traverse", key_paths::TRAVERSE),
    ("set_dict_key_value", key_paths::SET_DICT_KEY_VALUE),
    ("update_dict_key_value", key_paths::UPDATE_DICT_KEY_VALUE),
    ("append_dict_key_value", key_paths::APPEND_DICT_KEY_VALUE),
    ("extend_dict_key_value", key_paths::EXTEND_DICT_KEY_VALUE),
    ("is_ip", network::IS_IP),
    ("is_ipv4", network::IS_IPV4),
    ("is_ipv6", network::IS_IPV6),
    ("ipaddr", network::IPADDR),
    ("ipv4", network::IPV4),
    ("ipv6", network::IPV6),
    ("ip_host", network::IP_HOST),
    ("network_hosts", network::NETWORK_HOSTS),
    ("network_size", network::NETWORK_SIZE),
    ("ipwrap", network::IPWRAP),
    ("filter_by_networks", network::FILTER_BY_NETWORKS),
    ("mac_str_to_bytes", network::MAC_STR_TO_BYTES),
    ("regex_search", patterns::REGEX_SEARCH),
    ("regex_match", patterns::REGEX_MATCH),
    ("regex_replace", patterns::REGEX_REPLACE),
    ("regex_escape", patterns::REGEX_ESCAPE),
    ("check_whitelist_blacklist", patterns::CHECK_WHITELIST_BLACKLIST),
    ("json_query", query::JSON_QUERY),
    ("quote", quoting::QUOTE),
    ("yaml_dquote", quoting::YAML_DQUOTE),
    ("yaml_squote", quoting::YAML_SQUOTE),
    ("yaml_encode", quoting::YAML_ENCODE),
    ("random_hash", random::RANDOM_HASH),
    ("rand_str", random::RANDOM_HASH),
    ("random_str", random::RANDOM_STR),
    ("gen_mac", random::GEN_MAC),
    ("random_sample", random::RANDOM_SAMPLE),
    ("random_shuffle", random::RANDOM_SHUFFLE),
    ("unique", sets::UNIQUE),
    ("union", sets::UNION),
    ("intersect", sets::INTERSECT),
    ("difference", sets::DIFFERENCE),
    ("symmetric_difference", sets::SYMMETRIC_DIFFERENCE),
    ("compare_lists", sets::COMPARE_LISTS),
    ("compare_dicts", sets::COMPARE_DICTS),
    ("to_bool", text::TO_BOOL),
    ("to_num", text::TO_NUM),
    ("str_to_num", text::TO_NUM),
    ("is_hex", text::IS_HEX),
    ("contains_whitespace", text::CONTAINS_WHITESPACE),
    ("human_to_bytes", text::HUMAN_TO_BYTES),
    ("to_snake_case", text::TO_SNAKE_CASE),
    ("to_camelcase", text::TO_CAMELCASE),
    ("path_join", text::PATH_JOIN),
    ("mysql_to_dict", text::MYSQL_TO_DICT),
];
