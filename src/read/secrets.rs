//! Masks the secrets on a recorded command line.
//!
//! Profilers join the arguments with blanks, so the shell's quotes are lost and a value is taken to end at a blank.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const MASK: &str = "***";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are constant")
}

/// A name and what joins it to a value: `--token `, `TOKEN=`, `Token: `, `"token": `.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?<name>[A-Za-z0-9_.-]+)(?:(?<joint>\\?["']\s*[=:]\s*|\]?=|\s+=\s+|:\s*)|\s+)"#)
});

/// The kind of credential in an `Authorization` header, which is no secret.
static SCHEME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?i:bearer|basic|token|digest|negotiate|api-?key|key|bot|oauth)\s+"));

/// Secrets that are known by their place or their look. Each pattern keeps its groups `before` and `after`.
static UNNAMED: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        // The password in a URL. It may hold `@` or `/`, but digits and a slash are a port and a path.
        r"(?<before>://[^\s/:]*:)(?:\d*[^\s\d/]\S*|\d+|/\S*)(?<after>@)",
        // Git hosts take a token in place of the user.
        r"(?<before>https?://)[^\s/:@]+(?<after>@)",
        // curl's user and password.
        r"(?<before>(?:^|\s)(?:-u\s*|--(?:proxy-)?user[\s=]+)[^\s:/]*:)[^\s/]\S*",
        r#"(?<before>\bBearer\s+)[^\s"'\\]+"#,
        // The tokens of Hugging Face, GitHub, GitLab and OpenAI.
        r"\b(?:(?:hf|gh[pousr])_[A-Za-z0-9]{30,}|(?:github_pat_|glpat-|sk-)[A-Za-z0-9_-]{20,})",
    ]
    .map(pattern)
});

/// `command` with `***` for each value whose name says that it is a key, token, secret, password or credential,
/// and for each password in a URL.
pub fn masked(command: &str) -> String {
    let mut command = command.to_owned();
    for secret in UNNAMED.iter() {
        command = secret.replace_all(&command, format!("${{before}}{MASK}${{after}}")).into_owned();
    }
    mask_named_values(&command)
}

fn mask_named_values(command: &str) -> String {
    let mut shown = String::new();
    let mut rest = command;
    while let Some(found) = NAME.captures(rest) {
        let (before, value) = rest.split_at(found.get_match().end());
        shown.push_str(before);
        rest = value;
        if !introduces_secret(&found, value) {
            continue;
        }
        let is_in_query = before[..found.get_match().start()].ends_with(['?', '&']);
        let (kept, length) = secret_extent(value, &found, is_in_query);
        if length > 0 {
            shown.push_str(&value[..kept]);
            shown.push_str(MASK);
            rest = &value[kept + length..];
        }
    }
    shown + rest
}

fn introduces_secret(found: &Captures<'_>, value: &str) -> bool {
    let name = &found["name"];
    let has_value = match found.name("joint").map(|joint| joint.as_str()) {
        // Neither `Key::new` nor `keys://host`.
        Some(":") => !value.starts_with(':') && !value.starts_with("//"),
        Some(_) => true,
        // An option that another follows is a switch.
        None => name.starts_with('-') && !value.starts_with("--"),
    };
    has_value && names_secret(name)
}

/// How many bytes of `value` come before the secret, and how long the secret is.
fn secret_extent(value: &str, found: &Captures<'_>, is_in_query: bool) -> (usize, usize) {
    if let Some(quote) = ["\"", "'", "\\\""].into_iter().find(|quote| value.starts_with(quote)) {
        return (quote.len(), quoted_length(&value[quote.len()..], quote));
    }
    if value.starts_with(['[', '{']) {
        let length = nested_length(value);
        let is_json = found.name("joint").is_some_and(|joint| joint.as_str().contains(['"', '\'']));
        return (0, if is_json { length } else { length + word_length(&value[length..]) });
    }
    if is_in_query {
        return (0, value.find(|c: char| c == '&' || c.is_whitespace()).unwrap_or(value.len()));
    }
    let is_header = found.name("joint").is_some_and(|joint| joint.as_str().starts_with(':'));
    let kept = SCHEME.find(value).filter(|_| is_header).map_or(0, |scheme| scheme.end());
    let secret = &value[kept..];
    let mut length = word_length(secret);
    // Cookies are listed like `a=1; b=2`.
    while found["name"].eq_ignore_ascii_case("cookie")
        && secret[..length].ends_with(';')
        && secret[length..].starts_with(' ')
    {
        length += 1 + word_length(&secret[length + 1..]);
    }
    (kept, length)
}

fn word_length(text: &str) -> usize {
    text.find(char::is_whitespace).unwrap_or(text.len())
}

/// Up to the first `quote` that is not escaped, or else to the end.
fn quoted_length(text: &str, quote: &str) -> usize {
    text.match_indices(quote).map(|(at, _)| at).find(|&at| !text[..at].ends_with('\\')).unwrap_or(text.len())
}

/// Up to and with the bracket that closes a JSON list or object, or else to the end.
fn nested_length(text: &str) -> usize {
    let mut depth = 0_usize;
    let mut is_in_string = false;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'"' if !text[..at].ends_with('\\') => is_in_string = !is_in_string,
            b'[' | b'{' if !is_in_string => depth += 1,
            b']' | b'}' if !is_in_string && depth == 1 => return at + 1,
            b']' | b'}' if !is_in_string => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

fn names_secret(name: &str) -> bool {
    let words = words(name);
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let has_ending =
        |endings: &[&str]| words.iter().any(|word| endings.iter().any(|end| word.ends_with(end)));
    let joined = words.concat();

    let is_certain = ["password", "passwd", "passphrase", "secret", "credential", "authorization", "apikey"]
        .iter()
        .any(|part| joined.contains(part));
    let is_abbreviated = has(&["pass", "pw", "auth", "creds", "cookie", "jwt", "sig", "signature"])
        || (has(&["pwd"]) && name != "PWD");
    // Language models have keys and tokens too, and options that count them.
    let is_key = has_ending(&["key", "keys", "token"]) || (has(&["tokens"]) && has(&["api", "access", "hf"]));
    let is_quantity =
        has(&["num", "max", "min", "per", "size", "len", "length", "count", "dim", "heads", "budget"]);
    is_certain || ((is_abbreviated || is_key) && !is_quantity)
}

/// The lower-case words of `HF_TOKEN`, `--api-key2` or `accessToken`.
fn words(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Z]*[a-z]+|[A-Z]+"));
    WORD.find_iter(name).map(|word| word.as_str().to_ascii_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use super::masked;

    /// Each command must lose its `hunter2`, and nothing else.
    #[test]
    fn a_secret_is_masked_wherever_it_stands() {
        for command in [
            "serve.py --api-key=hunter2 --hf-token  hunter2 -password hunter2 --port 80",
            "env HF_TOKEN=hunter2 PGPASSWORD=hunter2 AWS_ACCESS_KEY_ID=hunter2 MYSQL_PWD=hunter2 ./app",
            "train.py +wandb.api_key=hunter2 --env=HF_TOKEN2=hunter2 --accessToken hunter2 --apikey hunter2",
            "app --APIKey hunter2 --passwd hunter2 --client-secret hunter2 --credentials hunter2 -Ddb.pass=hunter2",
            "app --use-token --api-key hunter2",
            "curl -H Authorization: Bearer hunter2 -H X-Api-Key: hunter2 -H x-token:hunter2 -u me:hunter2 host",
            "curl -H Authorization: Basic hunter2 --header=Authorization: hunter2 host",
            r#"app --config {"apiKey": "hunter2", "n": 3, "db":{'password':'hunter2'}}"#,
            r#"sh -c app {\"token\":\"hunter2\",\"n\":3} --password "hunter2" x"#,
            "app https://host/v1?n=3&access_token=hunter2&m=4 postgres://me:hunter2@db/x redis://:hunter2@db",
            "pip install git+https://hunter2@host/repo.git",
        ] {
            assert_eq!(masked(command), command.replace("hunter2", "***"));
        }
    }

    #[test]
    fn a_secret_is_masked_to_its_end() {
        for (command, expected) in [
            ("app db://me:a@b/c:d@host/x y", "app db://me:***@host/x y"),
            ("app --password=a&b,c=d;層 y", "app --password=*** y"),
            ("app --password -x1 y", "app --password *** y"),
            ("app --password [a]b y", "app --password *** y"),
            (r#"app {"secret": "a \" b", "n": 1}"#, r#"app {"secret": "***", "n": 1}"#),
            (r#"app {"api_keys": ["a]", "b"], "n": 1}"#, r#"app {"api_keys": ***, "n": 1}"#),
            (r#"app {"secret": "cut of"#, r#"app {"secret": "***"#),
            ("curl -H Cookie: a=1; b=2 host", "curl -H Cookie: *** host"),
            (&format!("login hf_{}", "x".repeat(34)), "login ***"),
        ] {
            assert_eq!(masked(command), expected);
        }
    }

    #[test]
    fn other_words_and_the_spacing_stay() {
        for command in [
            "",
            "serve.py  --max-tokens 512\t--tokenizer gpt2 --num-key-value-heads 8 --keyframes 3 --tokens 9 ",
            "python -u train.py --max-token-len=77 --author me PWD=/work --passes 2 token key.py",
            "app http://host:8080/a@b ssh://git@host/repo Key::new --use-auth-token --batch 8 --token",
            "env HF_TOKEN= ./app",
        ] {
            assert_eq!(masked(command), command);
        }
    }

    #[test]
    fn any_text_keeps_its_start_and_loses_its_last_secret() {
        let pieces = [
            "token", "--key", "=", ":", " ", "\"", "'", "\\", "[", "}", "層", "://", "@", "?", "Cookie", ";",
        ];
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..3000 {
            let noise: String =
                (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let shown = masked(&format!("app {noise} x --api-key=hunter2"));
            assert!(shown.starts_with("app ") && !shown.contains("hunter2"), "{shown}");
        }
    }
}
