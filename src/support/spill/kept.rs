//! Records that are part of a result, and so may have to go to another MPI task.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_bytes::ByteBuf;

use super::records::{BlockReader, RecordWriter, STREAM_BLOCK, SortedRecords};
use super::store::{Budget, Store};

/// They are serialised block by block, and the task that receives them holds them in memory.
#[derive(Default)]
pub struct KeptRecords(pub SortedRecords);

impl Serialize for KeptRecords {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let blocks = self.0.blocks.iter().map(|(_, block)| Ok(ByteBuf::from(block.read()?)));
        blocks.collect::<anyhow::Result<Vec<_>>>().map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for KeptRecords {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let rewrite = |blocks: Vec<ByteBuf>| {
            let in_memory = Store::new(&Budget::new(u64::MAX, Default::default()), &Default::default());
            let mut writer = RecordWriter::new(&in_memory, STREAM_BLOCK);
            for block in blocks {
                let mut records = BlockReader::new(block.into_vec().into());
                while records.advance()? {
                    writer.push(records.key, records.body())?;
                }
            }
            writer.finish()
        };
        rewrite(Vec::deserialize(deserializer)?).map(Self).map_err(de::Error::custom)
    }
}
