import { z } from 'zod';

const MAX_INTEGER = 2 ** 31 - 1;

export const ById = z.object({ id: z.coerce.number('must be a number').int().positive().max(MAX_INTEGER) });

export const rowsOf = <Row extends z.ZodType>(row: Row) => z.object({ rows: z.array(row) });
