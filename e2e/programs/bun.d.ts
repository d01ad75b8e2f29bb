declare const Bun: { serve(options: object): unknown };

declare module "bun:sqlite" {
  export class Database {
    constructor(file?: string);
    query(sql: string): { all(...params: (string | number)[]): object[] };
  }
}
