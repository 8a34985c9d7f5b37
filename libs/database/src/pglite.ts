import { PARSERS, storeOn } from './engine.js';
import type { Store } from './port.js';

/**
 * Without a folder the database lives in memory; `image` is a dumped data folder to start from.
 * PGlite does not lock its folder: hold `lockFolder` first.
 */
export async function openPglite(folder?: string, image?: Blob): Promise<Store> {
  const { PGlite } = await import('@electric-sql/pglite');
  const pglite = await PGlite.create({ dataDir: folder, loadDataDir: image, parsers: PARSERS });
  return storeOn({
    transaction: (preamble, work) =>
      pglite.transaction(async (tx) => {
        await tx.exec(preamble);
        return work({
          query: async <Row>(text: string, values?: unknown[]) => (await tx.query<Row>(text, values)).rows,
          async script(text) {
            await tx.exec(text);
          },
          async copyIn(target, rows) {
            // PGlite's COPY reads a file, which only the login itself may do.
            const role = await tx.query<{ name: string }>('SELECT current_user AS name');
            await tx.exec('SET LOCAL ROLE NONE');
            await tx.query(`COPY ${target} FROM '/dev/blob'`, [], { blob: new Blob([rows]) });
            await tx.query("SELECT set_config('role', $1, true)", [role.rows[0]?.name]);
          },
        });
      }),
    close: () => pglite.close(),
  });
}
