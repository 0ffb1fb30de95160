-- Whether the shop has gone back in time and awaits resume_after_restore(). Until then no hold expires and no sale
-- hands its units back, since they may have been paid for in the history that was lost.
create or replace function is_stopped(p_shop text) returns boolean language plpgsql stable as $$
begin
    return exists (select from restores r where r.shop = p_shop and r.resumed_at is null);
end
$$;

-- For a sale whose end has passed: whether it is kept from closing.
create or replace function awaits_resume(p_sale sales) returns boolean language plpgsql stable as $$
begin
    return p_sale.ended_at is null and is_stopped(p_sale.shop);
end
$$;
