//! Makes the man page and the shell completions from the flags.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::flags::Flags;
use super::help::{EXAMPLES, EXIT_CODES};
use super::values::Generated;

pub fn generate(kind: Generated) -> Result<String> {
    let (mut command, mut text) = (Flags::command().version(env!("CARGO_PKG_VERSION")), Vec::new());
    let mut complete = |shell: Shell| clap_complete::generate(shell, &mut command, "rocpd2otf2", &mut text);
    match kind {
        Generated::Bash => complete(Shell::Bash),
        Generated::Zsh => complete(Shell::Zsh),
        Generated::Fish => complete(Shell::Fish),
        Generated::Man => {
            // A man page has no place for what comes before the flags.
            let command = command.after_help(format!("{EXAMPLES}\n\n{EXIT_CODES}"));
            clap_mangen::Man::new(command).render(&mut text)?;
            super::record::append_to_man_page(&mut text)?;
        }
    }
    Ok(String::from_utf8(text)?)
}
