//! Plans comments, replies and resolutions, and places their markers in the text.

use super::comment_parts::NewComment;
use super::locate::Match;
use super::plan::{Addition, Anchor, Point, Sibling};
use super::planner::Planner;
use super::replace::{anchor_after, anchor_before};
use super::spot::{Touched, touching};
use crate::word::model::{self, Role};
use crate::word::wml::{Node, Wml};
use crate::{Edit, Error, Op};

fn start_marker(number: u32) -> String {
    format!("<w:commentRangeStart w:id=\"{number}\"/>")
}

fn end_marker(number: u32) -> String {
    format!("<w:commentRangeEnd w:id=\"{number}\"/>")
}

fn reference(number: u32) -> String {
    format!("<w:r><w:commentReference w:id=\"{number}\"/></w:r>")
}

impl<'a> Planner<'_, 'a> {
    pub fn comment(&mut self, edit: &Edit) -> Result<Touched, Error> {
        let (index, start, end, paragraphs) = if edit.find.is_some() {
            let Match { story: index, range } = self.locate(edit)?.matches.remove(0);
            let story = self.story(index);
            (index, anchor_before(story, range.start), anchor_after(story, range.end), story.paragraphs_in(&range))
        } else {
            let place = self
                .scope(edit)?
                .filter(|place| !place.paragraphs.is_empty())
                .ok_or_else(|| Error::invalid("There is no text there to comment on."))?;
            let story = self.story(place.story);
            let last = place.paragraphs.end.min(story.flow_of(place.paragraphs.start).end) - 1;
            (
                place.story,
                (story.paragraphs[place.paragraphs.start].node, Point::Start),
                (story.paragraphs[last].node, Point::End),
                place.paragraphs,
            )
        };
        let number = self.start_comment(index, start, edit.new_text())?;
        self.end_comment(index, end, number);
        Ok(touching(index, self.story(index), paragraphs))
    }

    pub fn start_comment(&mut self, story: usize, anchor: Anchor<'a>, text: &str) -> Result<u32, Error> {
        if self.story(story).part.role != Role::Body || anchor.0.inside("txbxContent").is_some() {
            return Err(Error::invalid(
                "A comment can only be attached to the main text, not to a header, footer, note or text box. Attach it to a nearby paragraph.",
            ));
        }
        let number = self.new_comment(text, None)?;
        self.plans[story].add(anchor, Addition::Markers(start_marker(number)));
        Ok(number)
    }

    pub fn end_comment(&mut self, story: usize, anchor: Anchor<'a>, number: u32) {
        self.plans[story].add(anchor, Addition::Markers(end_marker(number) + &reference(number)));
    }

    fn new_comment(&mut self, text: &str, parent: Option<&str>) -> Result<u32, Error> {
        if text.trim().is_empty() {
            return Err(Error::invalid("The comment is empty. Give it some text."));
        }
        let number = self.stamp.fresh_id();
        self.comments.added.push(NewComment { number, text: text.to_owned(), parent: parent.map(str::to_owned) });
        Ok(number)
    }

    /// Replies to a thread or resolves it. The id may be that of any comment in the thread.
    pub fn answer(&mut self, edit: &Edit) -> Result<Vec<Touched>, Error> {
        let id = edit.id.as_deref().unwrap_or_default();
        let comments = model::comments(self.document);
        let Some(named) = comments.iter().find(|comment| comment.number == id.trim().trim_start_matches('c')) else {
            return Err(Error::invalid(format!(
                "There is no comment \"{id}\". The markup view shows each comment with its id, such as c3."
            )));
        };
        let root = named.parent.unwrap_or(named.number);
        let thread: Vec<&str> = comments
            .iter()
            .filter(|comment| comment.number == root || comment.parent == Some(root))
            .map(|comment| comment.number)
            .collect();
        let document = self.document;
        let last_marker = |name: &str| {
            let nodes = document
                .text_stories()
                .flat_map(|(index, story)| story.root().descendants().map(move |node| (index, node)));
            nodes
                .filter(|(_, node)| {
                    node.name() == name
                        && node.attr("id").is_some_and(|id| thread.contains(&id))
                        && !model::is_fallback_copy(*node)
                })
                .last()
        };
        let anchored = last_marker("commentReference");
        if edit.op == Op::Resolve {
            self.comments.resolved.extend(thread.iter().map(|number| (*number).to_owned()));
        } else {
            let (story, last_reference) = anchored.ok_or_else(|| {
                Error::invalid(
                    "That comment is attached to no text, so Word would not show a reply. Add a new comment.",
                )
            })?;
            let number = self.new_comment(edit.new_text(), Some(root))?;
            let start = last_marker("commentRangeStart").filter(|(index, _)| *index == story);
            start.into_iter().for_each(|(_, marker)| self.add_after(story, marker, start_marker(number)));
            self.add_after(
                story,
                last_reference,
                start.map(|_| end_marker(number)).unwrap_or_default() + &reference(number),
            );
        }
        Ok(anchored.and_then(|(story, node)| Some((story, node.inside("p")?.range()))).into_iter().collect())
    }

    /// A marker may also stand between paragraphs.
    fn add_after(&mut self, story: usize, marker: Node<'a>, markers: String) {
        if marker
            .ancestors()
            .find(|above| matches!(above.name(), "p" | "txbxContent"))
            .is_some_and(|above| above.name() == "p")
        {
            self.plans[story].add((marker, Point::After), Addition::Markers(markers));
        } else {
            self.plans[story].job(marker).after.push(Sibling::Markers(markers));
        }
    }
}
