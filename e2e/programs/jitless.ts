import { z } from "zod";

// Without this, zod tries eval once as the first schema is made, and the policy reports it.
z.config({ jitless: true });
