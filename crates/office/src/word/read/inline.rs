//! Writes one paragraph's text, with emphasis, links, pending changes and comments.
//!
//! `edit::unmark` undoes every mark written here, so that shown text can be quoted back.

use super::Renderer;
use crate::textmap::Span;
use crate::word::model::{Comment, Kind, Piece, Story, equation_text, text_of};
use crate::word::wml::{Node, Wml};

/// The opening and closing marks of each kind of emphasis, innermost first.
const EMPHASIS: [(&str, &str); 6] =
    [("<sup>", "</sup>"), ("<sub>", "</sub>"), ("*", "*"), ("**", "**"), ("~~", "~~"), ("<hidden>", "</hidden>")];

const ITALIC_AND_BOLD: [usize; 2] = [2, 3];

#[derive(Default)]
struct Segment<'s> {
    text: String,
    emphasis: [bool; EMPHASIS.len()],
    link: Option<&'s str>,
    /// The labels of the changes that inserted and deleted it.
    inserted: Option<String>,
    deleted: Option<String>,
}

impl<'a> Renderer<'_, 'a> {
    pub(super) fn inline(&self, story_index: usize, paragraph: usize) -> String {
        let story = &self.document.stories[story_index];
        let mut segments: Vec<Segment> =
            story.spans(paragraph).iter().filter_map(|span| self.segment(story_index, span)).collect();
        keep_words_whole(&mut segments);
        let mut text = String::new();
        let mut stretches = segments.chunk_by(|a, b| (&a.inserted, &a.deleted) == (&b.inserted, &b.deleted)).peekable();
        while let Some(stretch) = stretches.next() {
            let Segment { inserted, deleted, .. } = &stretch[0];
            let content = linked(stretch);
            match (inserted, deleted) {
                (None, None) => text += &content,
                (Some(_), None) => text += &format!("{{++{content}++}}"),
                (_, Some(_)) => text += &format!("{{--{content}--}}"),
            }
            let next = stretches.peek().map(|next| [&next[0].inserted, &next[0].deleted]);
            for label in
                [inserted, deleted].into_iter().filter(|label| next.is_none_or(|next| !next.contains(label))).flatten()
            {
                let note =
                    if deleted.as_ref().is_some_and(|deleted| deleted != label) { ": inserted this" } else { "" };
                text += &format!("{{>>{label}{note}<<}}");
            }
        }
        let format_changes = self.format_changes.get(&(story_index, story.paragraphs[paragraph].node.id()));
        for index in format_changes.filter(|_| self.markup).into_iter().flatten() {
            let change = &self.revisions[story_index].changes[*index];
            let what = if crate::word::wml::is_format_change(change.nodes[0]) {
                "formatting"
            } else {
                "an equation or numbering"
            };
            text += &format!("{{>>{} {}: changed {what}<<}}", change.id, byline(change.author, change.date));
        }
        text
    }

    fn segment(&self, story_index: usize, span: &Span<Piece<'a>>) -> Option<Segment<'_>> {
        let story = &self.document.stories[story_index];
        let piece = span.source;
        let comment = || {
            self.comment_by_number
                .get(piece.node.attr("id")?)
                .map(|index| &self.comments[*index])
                .filter(|_| self.markup)
        };
        let aside = |text: String| Some(Segment { text, ..Segment::default() });
        let text = match piece.kind {
            Kind::CommentStart => {
                return aside(comment().filter(|comment| comment.parent.is_none()).map(|_| "{==".to_owned())?);
            }
            Kind::CommentEnd => {
                return aside(comment().filter(|comment| comment.parent.is_none()).map(|_| "==}".to_owned())?);
            }
            Kind::CommentReference => return aside(comment_tag(comment()?)),
            _ if piece.deleted.is_some() && !self.markup => return None,
            Kind::Text | Kind::Symbol => escape(&text_of(piece.node)) + &phonetic_guide(piece.node),
            Kind::Equation => escape(&equation_text(piece.node)),
            Kind::ParagraphMark => {
                (self.markup && piece.inserted.or(piece.deleted).is_some()).then(|| "¶".to_owned())?
            }
            Kind::NoteReference => self.note_label(piece.node).unwrap_or_default(),
            Kind::Object => picture(piece.node).unwrap_or_default(),
            Kind::FieldCode => form_value(piece.node).unwrap_or_default(),
        };
        let label = |revision: Option<Node>| {
            let change = self.revisions[story_index].change_of(revision.filter(|_| self.markup)?)?;
            Some(format!("{} {}", change.id, byline(change.author, change.date)))
        };
        let is_text = matches!(piece.kind, Kind::Text | Kind::Symbol);
        let is_heading = story.paragraphs[piece.paragraph].heading.is_some();
        let segment = Segment {
            emphasis: if is_text { emphasis(piece.node, is_heading) } else { Default::default() },
            link: link(story, &piece).filter(|_| is_text),
            inserted: label(piece.inserted),
            deleted: label(piece.deleted),
            text,
        };
        // A change to something invisible still needs its label, or nobody could decide on it.
        Some(segment)
            .filter(|segment| !segment.text.is_empty() || segment.inserted.is_some() || segment.deleted.is_some())
    }
}

/// Drops bold and italic from a few letters inside a word, where the marks would hide the word.
fn keep_words_whole(segments: &mut [Segment]) {
    let in_word = |c: char| c.is_alphanumeric() && c < '\u{2E80}';
    let are_joined = |a: &Segment, b: &Segment| {
        a.text.ends_with(in_word)
            && b.text.starts_with(in_word)
            && (&a.inserted, &a.deleted) == (&b.inserted, &b.deleted)
    };
    for word in segments.chunk_by_mut(are_joined) {
        for kind in ITALIC_AND_BOLD {
            if word.iter().any(|segment| !segment.emphasis[kind]) {
                word.iter_mut()
                    .filter(|segment| !segment.text.trim().contains(' '))
                    .for_each(|segment| segment.emphasis[kind] = false);
            }
        }
    }
}

fn linked(segments: &[Segment]) -> String {
    let write = |stretch: &[Segment]| {
        let text: String = stretch.chunk_by(|a, b| a.emphasis == b.emphasis).map(emphasized).collect();
        match stretch[0].link {
            Some(url) if url != text => {
                format!("[{text}]({})", url.replace(' ', "%20").replace('(', "%28").replace(')', "%29"))
            }
            _ => text,
        }
    };
    segments.chunk_by(|a, b| a.link == b.link).map(write).collect()
}

/// Markdown wants the marks against the words, so white space stays outside them.
fn emphasized(segments: &[Segment]) -> String {
    let text: String = segments.iter().map(|segment| segment.text.as_str()).collect();
    if text.trim().is_empty() || !segments[0].emphasis.contains(&true) {
        return text;
    }
    let marks = EMPHASIS.iter().zip(segments[0].emphasis).filter(|(_, on)| *on);
    let marked =
        marks.fold(text.trim().to_owned(), |inner, ((opening, closing), _)| format!("{opening}{inner}{closing}"));
    format!("{}{marked}{}", &text[..text.len() - text.trim_start().len()], &text[text.trim_end().len()..])
}

fn emphasis(node: Node, is_heading: bool) -> [bool; EMPHASIS.len()] {
    let Some(format) = node.parent().and_then(|run| run.child("rPr")) else { return Default::default() };
    let (position, style) = (format.value("vertAlign"), format.value("rStyle"));
    [
        position == Some("superscript"),
        position == Some("subscript"),
        !is_heading && (format.flag("i") || style == Some("Emphasis")),
        !is_heading && (format.flag("b") || style == Some("Strong")),
        format.flag("strike") || format.flag("dstrike"),
        format.flag("vanish"),
    ]
}

fn link<'s>(story: &'s Story, piece: &Piece) -> Option<&'s str> {
    if let Some(hyperlink) = piece.hyperlink {
        return story.part.links.get(hyperlink.attr("id")?).map(String::as_str);
    }
    let target = story.fields[piece.field?].instruction.trim().strip_prefix("HYPERLINK")?.trim_start();
    target.strip_prefix('"')?.split('"').next()
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut characters = text.chars().filter(|c| *c != '\u{AD}').peekable();
    while let Some(c) = characters.next() {
        if c == '*' || (c == '\\' && characters.peek().is_none_or(|next| matches!(next, '*' | '|' | '\\'))) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn phonetic_guide(node: Node) -> String {
    let Some(guide) = node.child("rt") else { return String::new() };
    format!("<rt>{}</rt>", guide.descendants().filter(|node| node.name() == "t").map(text_of).collect::<String>())
}

fn picture(node: Node) -> Option<String> {
    let find = |names: &[&str]| node.descendants().find(|inner| names.contains(&inner.tag_name().name()));
    if let Some(word_art) = find(&["textpath"]).and_then(|path| path.attr("string")) {
        return Some(format!("![{}](wordart)", one_line(word_art)));
    }
    let kind = match find(&["blip", "imagedata", "chart", "relIds"])
        .filter(|_| find(&["txbxContent"]).is_none())?
        .tag_name()
        .name()
    {
        "chart" => "chart",
        "relIds" => "diagram",
        _ => "picture",
    };
    let description = find(&["docPr", "shape"])
        .and_then(|shape| ["descr", "title", "alt"].into_iter().find_map(|name| shape.attr(name)));
    Some(format!("![{}]({kind})", one_line(description.unwrap_or_default())))
}

/// The state of a legacy check box or drop-down list, which has no result text.
fn form_value(node: Node) -> Option<String> {
    let form = node.child("ffData")?;
    if let Some(check_box) = form.child("checkBox") {
        let is_checked = check_box.flag(if check_box.child("checked").is_some() { "checked" } else { "default" });
        return Some(format!("![{}](checkbox)", if is_checked { "☒" } else { "☐" }));
    }
    let list = form.child("ddList")?;
    let chosen = list.children().filter(|entry| entry.name() == "listEntry").nth(list.number("result").unwrap_or(0))?;
    Some(format!("![{}](dropdown)", one_line(chosen.attr("val")?)))
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('[', "(").replace(']', ")")
}

fn byline(author: &str, date: &str) -> String {
    format!("{author} {}", date.split('T').next().unwrap_or_default()).trim().to_owned()
}

pub(super) fn comment_tag(comment: &Comment) -> String {
    let reply = comment.parent.map(|parent| format!(", replying to c{parent}")).unwrap_or_default();
    let resolved = if comment.is_resolved { ", resolved" } else { "" };
    format!(
        "{{>>c{} {}{reply}{resolved}: {}<<}}",
        comment.number,
        byline(comment.author, comment.date),
        comment.text.replace("<<}", "<< }")
    )
}
