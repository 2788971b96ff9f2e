//! The stored bytes of items and images, which a later version must go on reading.

use super::cells::{Cell, hex};
use super::item::*;
use super::rows::hash_of;
use crate::model::{Hash, ItemId, ItemKind};
use crate::resources::sql::engine::Proof;
use crate::resources::sql::image::Image;

const IMAGE: &str = "\
    01016901016b010a017301740203017001046d616b65010464726f70010a01730174010001016107017001046d616b65\
    010464726f70010a0173017401010101610a01730174010162010001000176016f01016103696e740100010161010107\
    070707070707070707070707070707070707070707070707070707070707070102eda0a886a68fa587daeb92a594a9e6\
    8cd4f202010101630501010161010a01730174010a01730174016d016e0000";

fn item(id: &ItemId, rows: &Rows, form: Form) -> Item {
    let reference = Reference {
        columns: vec!["a".into()],
        parent: id.clone(),
        parent_columns: vec!["b".into()],
        acts_on_delete: true,
        is_checked: false,
    };
    let part = |stage, constraint| Part {
        needs: vec![id.clone()],
        constraint: Some(constraint),
        ..Part::new(stage, "p", vec!["make".into()], Some("drop".into()))
    };
    let column = Column {
        name: "a".into(),
        definition: "int".into(),
        is_generated: true,
        needs: Vec::new(),
    };
    Item {
        parts: vec![
            part(Stage::Index, Constraint::Unique(vec!["a".into()])),
            part(Stage::Extra, Constraint::Reference(reference)),
        ],
        table: Some(Table {
            form,
            columns: vec![column],
            key: vec!["a".into()],
            rows: Some(rows.clone()),
        }),
        counters: vec![Counter {
            name: "c".into(),
            value: -3,
            descends: true,
            column: Some("a".into()),
        }],
    }
}

#[test]
fn an_image_keeps_its_bytes() {
    let id = ItemId::new(ItemKind::Object, "s", "t");
    let rows = Rows {
        blocks: vec![Block {
            hash: Hash::from_bytes([7; 32]),
            rows: 1,
            bytes: 2,
            digest: hash_of(b"row"),
        }],
        has_defaults: true,
    };
    let form = Form::Assembled {
        verb: "v".into(),
        options: "o".into(),
    };
    let proof = Proof {
        table_mark: "m".into(),
        moment: "n".into(),
        rows: Rows::default(),
    };
    let image = Image {
        identity: "i".into(),
        mark: Some("k".into()),
        items: [(id.clone(), item(&id, &rows, form))].into(),
        forbidden: vec![id.clone()],
        proofs: [(id, proof)].into(),
    };
    assert_eq!(hex(&encode(&image)), IMAGE);
    assert_eq!(decode::<Image>(&encode(&image)).unwrap(), image);
}

#[test]
fn each_sort_of_cell_keeps_its_bytes() {
    let samples: [(Cell, &[u8]); 6] = [
        (Cell::Null, b"\\N"),
        (Cell::Default, b"\\D"),
        (Cell::Integer("-1"), b"\\I-1"),
        (Cell::Real("1e3"), b"\\R1e3"),
        (Cell::Blob(b"\0\xff".into()), b"\\X00ff"),
        (Cell::Text(b"\\N\t\n\r\x08".into()), b"\\\\N\\t\\n\\r\\b"),
    ];
    for (cell, bytes) in samples {
        let mut written = Vec::new();
        cell.write(&mut written);
        assert_eq!(written, bytes);
        assert_eq!(Cell::parse(bytes), cell);
    }
}
