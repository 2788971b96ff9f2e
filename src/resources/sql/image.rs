//! A whole database at one moment. Only the tables that were written since the last image are read.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::engine::{Listed, Obstacle, Proof, Session};
use super::table::item::{self, Item, Items, Rows};
use super::table::rows::RowWriter;
use super::table::shelf::Shelf;
use crate::model::{GapCause, Hash, ItemId};

/// It is stored as it is, like the items in it. A database that does not exist has no items.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Image {
    pub identity: String,
    /// While the database has this mark, it is as here. `None` if there is more to read.
    pub mark: Option<String>,
    pub items: Items,
    /// The tables that the user may not read. Any other with no rows was not reached in time.
    pub forbidden: Vec<ItemId>,
    pub proofs: BTreeMap<ItemId, Proof>,
}

/// What to read, and when to stop.
pub(super) struct Scope<'a> {
    /// If given, only these tables are listed.
    pub tables: Option<&'a BTreeSet<ItemId>>,
    /// Whether a listed table's rows are worth reading.
    pub wants_rows: &'a dyn Fn(&Listed) -> bool,
    pub may_go_on: &'a dyn Fn() -> Result<()>,
    pub max_bytes: Option<u64>,
}

impl Scope<'static> {
    pub(super) const ALL: Self = Self {
        tables: None,
        wants_rows: &|_| true,
        may_go_on: &|| Ok(()),
        max_bytes: None,
    };
}

impl Image {
    pub(super) fn load(shelf: &Shelf, hash: &Hash) -> Result<Self> {
        item::decode(&shelf.get(hash)?)
    }

    pub(super) fn save(&self, shelf: &Shelf) -> Result<Hash> {
        let hash = shelf.put(&item::encode(self))?;
        shelf.commit().map(|()| hash)
    }

    /// The blocks that it needs.
    pub(super) fn blocks(&self) -> impl Iterator<Item = Hash> {
        let proven = self.proofs.values().flat_map(|proof| &proof.rows.blocks);
        let blocks = self.items.values().flat_map(Item::blocks).chain(proven);
        blocks.map(|block| block.hash)
    }

    /// The tables that time ran out for.
    pub(super) fn late(&self) -> impl Iterator<Item = &ItemId> {
        let unread = self.items.iter().filter(|(_, item)| item.is_unread());
        (unread.map(|(id, _)| id)).filter(|id| !self.forbidden.contains(id))
    }

    /// Reads in one consistent view, and ends it.
    pub(super) fn take(
        session: &mut dyn Session,
        shelf: &Shelf,
        earlier: &Self,
        scope: &Scope,
    ) -> Result<Self> {
        session.begin_reading()?;
        let image = Self::read(session, shelf, earlier, scope)?;
        // After a read that was cut short, the connection is only fit to be closed.
        if image.late().next().is_none() {
            session.end_reading()?;
        }
        Ok(image)
    }

    /// Reads in whatever transaction is open.
    pub(super) fn read(
        session: &mut dyn Session,
        shelf: &Shelf,
        earlier: &Self,
        scope: &Scope,
    ) -> Result<Self> {
        let moment = session.moment()?;
        if moment.mark.is_some() && moment.mark == earlier.mark {
            return Ok(earlier.clone());
        }
        let mut listed = session.list(scope.tables)?;
        let bytes: u64 = listed.iter().map(|one| one.bytes).sum();
        if scope.max_bytes.is_some_and(|limit| bytes > limit) {
            return Err(Obstacle(GapCause::DatabaseTooLarge).into());
        }
        // The small ones first, so that few are missed if time runs out.
        listed.sort_by_key(|one| one.bytes);
        let mut reader = Reader {
            session,
            shelf,
            scope,
            is_late: false,
        };
        let mut image = Self {
            identity: moment.identity,
            ..Self::default()
        };
        for mut one in listed {
            let proof = earlier.proofs.get(&one.id);
            let rows = reader.rows_of(&mut one, proof)?;
            image.add(one, rows, proof, moment.mark.as_deref());
        }
        if image.late().next().is_none() {
            image.mark = moment.mark;
        }
        Ok(image)
    }

    fn add(
        &mut self,
        listed: Listed,
        rows: Option<Rows>,
        earlier: Option<&Proof>,
        moment: Option<&str>,
    ) {
        let Listed { id, mut item, .. } = listed;
        let proof = match (&rows, listed.mark, moment) {
            (Some(rows), Some(table_mark), Some(moment)) => Some(Proof {
                table_mark,
                moment: moment.to_owned(),
                rows: rows.clone(),
            }),
            (None, ..) => earlier.cloned(),
            _ => None,
        };
        self.proofs.extend(proof.map(|proof| (id.clone(), proof)));
        if let Some(table) = item.table.as_mut().filter(|table| table.rows.is_none()) {
            table.rows = rows;
        }
        if !listed.is_readable && item.is_unread() {
            self.forbidden.push(id.clone());
        }
        self.items.insert(id, item);
    }
}

struct Reader<'a> {
    session: &'a mut dyn Session,
    shelf: &'a Shelf<'a>,
    scope: &'a Scope<'a>,
    is_late: bool,
}

impl Reader<'_> {
    /// `None` if the item has no rows to read, or they cannot be read now.
    fn rows_of(&mut self, listed: &mut Listed, proof: Option<&Proof>) -> Result<Option<Rows>> {
        if self.is_late || !listed.is_readable || !listed.item.is_unread() {
            return Ok(None);
        }
        match self.read(listed, proof) {
            Err(error) if Obstacle::cause_of(&error) == GapCause::DatabaseOutOfTime => {
                self.is_late = true;
                Ok(None)
            }
            Err(error) if Obstacle::cause_of(&error) == GapCause::DatabaseForbidden => {
                listed.is_readable = false;
                Ok(None)
            }
            read => read,
        }
    }

    fn read(&mut self, listed: &Listed, proof: Option<&Proof>) -> Result<Option<Rows>> {
        (self.scope.may_go_on)()?;
        if let Some(proof) = proof.filter(|proof| listed.mark.as_ref() == Some(&proof.table_mark))
            && self.session.is_unchanged(&listed.id, proof)?
        {
            return Ok(Some(proof.rows.clone()));
        }
        let Some(table) = (listed.item.table.as_ref()).filter(|_| (self.scope.wants_rows)(listed))
        else {
            return Ok(None);
        };
        let mut out = RowWriter::new(self.shelf).checking(self.scope.may_go_on);
        self.session.read_rows(&listed.id, table, &mut out)?;
        out.finish().map(Some)
    }
}
