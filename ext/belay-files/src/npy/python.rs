//! As much of Python's literal syntax as NumPy writes in a header. Nothing is evaluated.

use belay_core::{Error, Result, error};

use crate::literal::{Literal, MAX_NESTING};

pub fn parse(text: &[u8]) -> Result<Literal> {
    let mut parser = Parser { text, at: 0 };
    let value = parser.value(0)?;
    if parser.peek().is_some() { Err(parser.unexpected()) } else { Ok(value) }
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Parser<'a> {
    fn unexpected(&self) -> Error {
        error!(Format, "its header is damaged at character {}", self.at)
    }

    fn take_while(&mut self, mut accepts: impl FnMut(&u8) -> bool) -> &'a [u8] {
        let rest = &self.text[self.at..];
        let length = rest.iter().take_while(|byte| accepts(byte)).count();
        self.at += length;
        &rest[..length]
    }

    fn peek(&mut self) -> Option<u8> {
        self.take_while(u8::is_ascii_whitespace);
        self.text.get(self.at).copied()
    }

    fn accept(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += is_next as usize;
        is_next
    }

    fn expect(&mut self, byte: u8) -> Result<()> {
        if self.accept(byte) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn value(&mut self, depth: usize) -> Result<Literal> {
        ensure!(depth <= MAX_NESTING, "its header is nested more than {MAX_NESTING} deep");
        match self.peek() {
            Some(b'{') => self.items(b'}', |parser| parser.pair(depth + 1)).map(Literal::Map),
            Some(b'(') => self.items(b')', |parser| parser.value(depth + 1)).map(Literal::List),
            Some(b'[') => self.items(b']', |parser| parser.value(depth + 1)).map(Literal::List),
            Some(quote @ (b'\'' | b'"')) => self.string(quote),
            _ => self.word(),
        }
    }

    fn items<T>(&mut self, closer: u8, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.accept(closer) {
            items.push(item(self)?);
            if self.peek() != Some(closer) {
                self.expect(b',')?;
            }
        }
        Ok(items)
    }

    fn pair(&mut self, depth: usize) -> Result<(String, Literal)> {
        let Literal::Text(key) = self.value(depth)? else { return Err(self.unexpected()) };
        self.expect(b':')?;
        Ok((key, self.value(depth)?))
    }

    /// Escapes are left as they are, since only the field names of a structured dtype have any.
    fn string(&mut self, quote: u8) -> Result<Literal> {
        self.at += 1;
        let mut is_escaped = false;
        let text = self.take_while(|&byte| {
            let continues = is_escaped || byte != quote;
            is_escaped = !is_escaped && byte == b'\\';
            continues
        });
        self.expect(quote).map(|()| Literal::Text(String::from_utf8_lossy(text).into_owned()))
    }

    /// Python 2 wrote `u` before some strings and `L` after some integers.
    fn word(&mut self) -> Result<Literal> {
        let word = self.take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'-');
        match (word, self.text.get(self.at)) {
            (b"True", _) => Ok(Literal::Flag(true)),
            (b"False", _) => Ok(Literal::Flag(false)),
            (b"None" | [b'-', ..], _) => Ok(Literal::Other),
            (b"u", Some(&quote @ (b'\'' | b'"'))) => self.string(quote),
            _ => {
                let digits = str::from_utf8(word.strip_suffix(b"L").unwrap_or(word)).ok();
                digits.and_then(|digits| digits.parse().ok()).map(Literal::Count).ok_or_else(|| self.unexpected())
            }
        }
    }
}
